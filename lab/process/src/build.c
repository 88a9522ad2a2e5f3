/* build SLOTS JOB...
 * Runs jobs as make -j does: a process each, in order, SLOTS at a time. A job NAME:MILLISECONDS
 * uses that much CPU; "then" waits for all the jobs before it. */
#include "truth.h"

static void run_job(char *job)
{
    prctl(PR_SET_NAME, strsep(&job, ":"));
    CHECK(job);
    burn(atol(job) * MS);
    _exit(0);
}

int main(int argc, char **argv)
{
    long start = now();
    int running = 0;
    for (int i = 2; i < argc; i++) {
        int is_job = strcmp(argv[i], "then") != 0;
        for (; running >= (is_job ? atoi(argv[1]) : 1); running--)
            wait(NULL);
        if (is_job && !fork())
            run_job(argv[i]);
        running += is_job;
    }
    while (wait(NULL) > 0) {
    }
    truth_window(start);
}
