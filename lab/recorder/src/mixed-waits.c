/* mixed-waits ROUNDS
 * "asker" switches tens of thousands of times a second, and its waits differ only in their callers:
 * "answerer" takes no time for brief(), 40 us for longer(), and, now and then, 3 ms for rare() and
 * once 400 ms for once(). */
#include "../../process/src/truth.h"
#include <sys/eventfd.h>
#include <sys/syscall.h>

static int questions, answers;

/* Frame pointers lose the caller of a function in libc, so this makes the system call itself. */
FRAME long ask(long ns)
{
    eventfd_t word = (eventfd_t)ns + 1;
    long result = SYS_read, before = now() - cpu_time();
    CHECK(eventfd_write(questions, word) == 0);
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)answers), "S"(&word), "d"(sizeof word)
                     : "rcx", "r11", "memory");
    return now() - cpu_time() - before;
}

FRAME long brief(void)
{
    return ask(0) + 1;
}

FRAME long longer(void)
{
    return ask(40000) + 2;
}

FRAME long rare(void)
{
    return ask(3 * MS) + 3;
}

FRAME long once(void)
{
    return ask(400 * MS) + 4;
}

FRAME void *answerer(void *name)
{
    prctl(PR_SET_NAME, name);
    for (eventfd_t word; eventfd_read(questions, &word) == 0;) {
        for (long end = now() + (long)word - 1; now() < end;) {
        }
        CHECK(eventfd_write(answers, 1) == 0);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    questions = eventfd(0, 0), answers = eventfd(0, 0);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, answerer, "answerer"));
    prctl(PR_SET_NAME, "asker");
    long rounds = atol(argv[1]), in_brief = 0, in_longer = 0, in_rare = 0, in_once = 0;
    for (long round = 1; round <= rounds; round++) {
        for (int i = 0; i < 3; i++)
            in_brief += brief();
        in_longer += longer();
        in_rare += round % 100 == 0 ? rare() : 0;
        in_once += round == rounds / 2 + 50 ? once() : 0;
    }
    const char *how = "CLOCK_MONOTONIC less the thread's CPU time, around each call";
    truth("brief", "off_cpu", in_brief, "ns", how);
    truth("longer", "off_cpu", in_longer, "ns", how);
    truth("rare", "off_cpu", in_rare, "ns", how);
    truth("once", "off_cpu", in_once, "ns", how);
}
