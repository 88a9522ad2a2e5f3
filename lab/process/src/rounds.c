/* rounds COUNT NAME:STEP,STEP...
 * One thread an argument, which repeats its steps COUNT times. Times are in microseconds.
 *   cTIME compute        jTIME compute, from half to one and a half times as long
 *   sTIME sleep          pTIME sleep until the next multiple of TIME since the start
 *   rDISK read /dev/DISK l, u  take and release the mutex
 *   b     meet all the threads at a barrier
 *   @CPU  run only on that CPU */
#include "truth.h"

#include <sched.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int rounds;
static long start;

static void read_disk(const char *name, int *disk)
{
    _Alignas(4096) char page[4096];
    if (*disk < 0) {
        char path[32];
        snprintf(path, sizeof path, "/dev/%.3s", name);
        CHECK((*disk = open(path, O_RDONLY | O_DIRECT)) >= 0);
    }
    CHECK(pread(*disk, page, sizeof page, gettid() * 16L * sizeof page) == sizeof page);
}

static void sleep_until(long time)
{
    struct timespec until = {time / (1000 * MS), time % (1000 * MS)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void pin(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    CHECK(!sched_setaffinity(0, sizeof set, &set));
}

static void take_step(const char *step, int round, int *disk, unsigned *seed)
{
    long ns = atol(step + 1) * 1000;
    switch (*step) {
    case 'c':
        burn(ns);
        break;
    case 'j':
        burn(ns / 2 + ns * (rand_r(seed) % 1000) / 1000);
        break;
    case 's':
        usleep(ns / 1000);
        break;
    case 'p':
        sleep_until(start + (round + 1) * ns);
        break;
    case 'r':
        read_disk(step + 1, disk);
        break;
    case 'l':
        pthread_mutex_lock(&mutex);
        break;
    case 'u':
        pthread_mutex_unlock(&mutex);
        break;
    case 'b':
        pthread_barrier_wait(&barrier);
        break;
    case '@':
        pin(atoi(step + 1));
        break;
    default:
        errx(2, "unknown step %s", step);
    }
}

static void *repeat(void *argument)
{
    char *steps = argument;
    const char *name = strsep(&steps, ":");
    CHECK(steps);
    prctl(PR_SET_NAME, name);
    int disk = -1;
    unsigned seed = (unsigned char)name[strlen(name) - 1];
    for (int round = 0; round < rounds; round++) {
        for (const char *step = steps; *step; step += strcspn(step, ","), step += *step == ',')
            take_step(step, round, &disk, &seed);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    int count = argc - 2;
    CHECK(count > 0 && count <= 64);
    rounds = atoi(argv[1]);
    pthread_barrier_init(&barrier, NULL, count);
    start = now();
    for (int i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, repeat, argv[i + 2]));
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    truth_window(start);
}
