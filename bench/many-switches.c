/* Prints an ftrace text trace of any size, for what no recording is large enough to show. On each
 * CPU a thread runs, wakes a sleeping one at random and goes to sleep. Half of the threads are one
 * process, and the others are processes of ten.
 *
 * Usage: many-switches THREADS SWITCHES */
#include <stdio.h>
#include <stdlib.h>

enum { CPUS = 4, ROOT = 100, FIRST_TID = 1000, SMALL_PROCESS = 10, STEP_NS = 9000 };

static long long now = 1000000000;

static void begin_line(int tid, int cpu, const char *event)
{
    now += 1 + random() % STEP_NS;
    printf("w%d-%d [%03d] d..2. %lld.%09lld: %s: ", tid, tid, cpu, now / 1000000000,
           now % 1000000000, event);
}

static void start_threads(int count)
{
    for (int i = 0, leader = ROOT; i < count; i++) {
        int tid = FIRST_TID + i;
        int new_process = i == 0 || (i >= count / 2 && i % SMALL_PROCESS == 0);
        begin_line(new_process ? ROOT : leader, new_process ? CPUS : CPUS + 1, "task_newtask");
        printf("pid=%d comm=w%d clone_flags=%s oom_score_adj=0\n", tid, tid,
               new_process ? "1200000" : "3d0f00");
        if (new_process)
            leader = tid;
    }
}

int main(int argc, char **argv)
{
    int threads = argc == 3 ? atoi(argv[1]) : 0;
    if (threads <= CPUS) {
        fputs("usage: many-switches THREADS SWITCHES\n", stderr);
        return 2;
    }
    int *tids = calloc(threads, sizeof *tids); /* the running ones first */
    for (int i = 0; i < threads; i++)
        tids[i] = FIRST_TID + i;
    puts("# tracer: nop");
    start_threads(threads);
    for (long left = atol(argv[2]); left > 0; left--) {
        int cpu = (int)(random() % CPUS);
        int *sleeper = &tids[CPUS + random() % (threads - CPUS)];
        int prev = tids[cpu];
        int next = *sleeper;
        begin_line(prev, cpu, "sched_waking");
        printf("comm=w%d pid=%d prio=120 target_cpu=%03d\n", next, next, cpu);
        begin_line(prev, cpu, "sched_switch");
        printf("prev_comm=w%d prev_pid=%d prev_prio=120 prev_state=%c ==> next_comm=w%d "
               "next_pid=%d next_prio=120\n",
               prev, prev, random() % 8 ? 'S' : 'D', next, next);
        tids[cpu] = next;
        *sleeper = prev;
    }
    free(tids);
    return 0;
}
