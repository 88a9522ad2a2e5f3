/* stacks SHAPE [LIBRARY...]: sleeps and computes under stacks that are hard to unwind. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

enum { NAPS = 30 };

static volatile long sink;
static int pipe_ends[2];

// NOLINTBEGIN(bugprone-signal-handler): a stack through a signal frame is what is tested
static inline __attribute__((always_inline)) void inlined_nap(void)
{
    usleep(5000); /* the nap's line */
    sink++;
}

FRAME void compute(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 300; clock() < end;) {
        for (int i = 0; i < 100000; i++)
            sink += i;
    }
}

/* Long enough for the recorder to learn the steps, so that both ways of unwinding are used. */
FRAME void work(void)
{
    for (int i = 0; i < NAPS; i++) {
        inlined_nap(); /* the call's line */
        compute();
    }
}
// NOLINTEND(bugprone-signal-handler)

FRAME void recurse(int depth) // NOLINT(misc-no-recursion): a deep stack is what is tested
{
    volatile char room[500];
    room[0] = 0;
    if (depth > 1)
        recurse(depth - 1);
    else
        work();
    sink += room[0];
}

/* The pages of the buffer do not exist until it is written, and alloca needs a frame pointer. */
FRAME void under_buffer(size_t size)
{
    char *volatile buffer = alloca(size);
    work();
    sink += buffer != NULL;
}

FRAME void handler(int number)
{
    work();
    sink += number;
}

FRAME void *reader(void *unused)
{
    for (char byte; read(pipe_ends[0], &byte, 1) == 1;)
        compute();
    return unused;
}

FRAME void writer(void)
{
    pthread_t thread;
    sink += pipe(pipe_ends);
    pthread_create(&thread, NULL, reader, NULL);
    for (int i = 0; i < NAPS; i++) {
        usleep(10000);
        sink += write(pipe_ends[1], "", 1);
    }
    close(pipe_ends[1]);
    pthread_join(thread, NULL);
}

FRAME void coroutine(void)
{
#ifdef __GLIBC__ /* musl has no makecontext() */
    static ucontext_t caller, callee;
    getcontext(&callee);
    callee.uc_stack = (stack_t){malloc(1 << 16), 0, 1 << 16};
    callee.uc_link = &caller;
    makecontext(&callee, work, 0);
    swapcontext(&caller, &callee);
#endif
}

/* Ruby's fibers, among others, begin with a return address of 0. */
FRAME void fiber(void)
{
    ((void *volatile *)__builtin_frame_address(0))[1] = NULL;
    work();
    exit(0);
}

/* Each library takes the addresses of the one before. */
FRAME void plugins(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        ((void (*)(void (*)(void)))dlsym(library, "plugin"))(work);
        dlclose(library);
    }
}

int main(int count, char **words)
{
    const char *shape = count > 1 ? words[1] : "";
    signal(SIGUSR1, handler);
    if (strcmp(shape, "buffer") == 0)
        under_buffer(300000);
    else if (strcmp(shape, "signal") == 0)
        raise(SIGUSR1);
    else if (strcmp(shape, "threads") == 0)
        writer();
    else if (strcmp(shape, "coroutine") == 0)
        coroutine();
    else if (strcmp(shape, "fiber") == 0)
        fiber();
    else if (strcmp(shape, "plugins") == 0)
        plugins(words + 2);
    else
        recurse(atoi(shape));
    return sink == -1;
}
