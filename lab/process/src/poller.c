/* poller PERIOD_MS WORK_MS
 * "worker" computes; the main thread looks once a period whether it has finished. No wake-up joins
 * the two. */
#include "truth.h"

#include <stdatomic.h>

static atomic_int done;

static void *work(void *ms)
{
    prctl(PR_SET_NAME, "worker");
    burn(atol(ms) * MS);
    done = 1;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t worker;
    long start = now();
    CHECK(argc == 3 && !pthread_create(&worker, NULL, work, argv[2]));
    while (!done)
        usleep(atoi(argv[1]) * 1000);
    truth_window(start);
}
