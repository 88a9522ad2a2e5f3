/* The guest's workloads, and the peer that answers it on the host.
 *
 * - work read N DISK [FAST]: N direct reads. The time of a read of FAST after each is subtracted.
 * - work ask N ADDRESS PORT: N round trips over UDP.
 * - work touch N FILE: reads a byte of N far-apart pages of a mapping.
 * - work count MILLIONS: computes.
 * - work alternate N: two threads take N turns each, and spin in between.
 * - work sleep MS [DISK]: sleeps, while another thread dirties DISK and starts its write-back.
 * - work echo MS PORT: the peer, which answers each datagram after MS.
 * - work burn MS: on the host, computes for MS at a time, with a millisecond's sleep in between.
 *
 * A workload prints "ready", runs after a line of input, and prints "result" with the microseconds
 * that it spent in its calls.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK = 4096, MAPPING = 512 << 20, PAGE_STRIDE = 8 << 20, WRITE_EVERY_US = 100000 };

static _Alignas(BLOCK) char buffer[BLOCK];
static int fd = -1, control_fd = -1;
static long control_us;
static const volatile char *mapping;
static atomic_int turn;

static long now_us(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000 + t.tv_nsec / 1000;
}

static long checked(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static void pin(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    checked(sched_setaffinity(0, sizeof set, &set), "affinity");
}

/* Scattered, so that nothing merges them or reads ahead. */
static off_t offset_of(long step)
{
    return step * 7 % 2048 * BLOCK;
}

static void read_block(long step)
{
    checked(pread(fd, buffer, BLOCK, offset_of(step)), "read");
    if (control_fd < 0)
        return;
    long start = now_us();
    checked(pread(control_fd, buffer, BLOCK, offset_of(step)), "read");
    control_us += step ? now_us() - start : 0;
}

static void ask(long step)
{
    checked(send(fd, &step, sizeof step, 0), "send");
    checked(recv(fd, buffer, BLOCK, 0), "receive");
}

static void touch(long step)
{
    (void)mapping[step * PAGE_STRIDE];
}

static void count(long step)
{
    for (step = 0; step < 1000000; step++)
        __asm__ volatile("");
}

static void take_turn(long thread)
{
    while (turn != thread)
        continue;
    count(0);
    turn = !thread;
}

static void alternate(long step)
{
    (void)step;
    take_turn(0);
}

static void *partner(void *unused)
{
    for (pin(1);;)
        take_turn(1);
    return unused;
}

static void nap(long ms)
{
    usleep(ms * 1000);
}

static void *write_back(void *unused)
{
    pin(1);
    for (long step = 0;; step++) {
        checked(pwrite(fd, buffer, BLOCK, offset_of(step)), "write");
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        usleep(WRITE_EVERY_US);
    }
    return unused;
}

static void open_socket(const char *host, const char *port)
{
    struct sockaddr_in address = {AF_INET, htons(atoi(port)), {inet_addr(host ? host : "0.0.0.0")}};
    fd = checked(socket(AF_INET, SOCK_DGRAM, 0), "socket");
    checked(host ? connect(fd, &address, sizeof address) : bind(fd, &address, sizeof address),
            port);
}

static void echo(long ms)
{
    for (;;) {
        struct sockaddr_in sender;
        socklen_t size = sizeof sender;
        long length = checked(recvfrom(fd, buffer, BLOCK, 0, &sender, &size), "receive");
        if (ms)
            nap(ms);
        sendto(fd, buffer, length, 0, &sender, size);
    }
}

static void burn(long ms)
{
    for (;; nap(1)) {
        for (long start = now_us(); now_us() - start < ms * 1000;)
            continue;
    }
}

static void measure(void (*step)(long), long first, long last)
{
    pin(0);
    if (step != nap)
        step(0); /* warms up */
    puts("ready");
    fflush(stdout);
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
    pthread_t second;
    if (step == alternate || (step == nap && fd >= 0))
        pthread_create(&second, NULL, step == nap ? write_back : partner, NULL);
    long start = now_us();
    for (long i = first; i <= last; i++)
        step(i);
    printf("result %ld\n", now_us() - start - 2 * control_us);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[1] : "";
    long amount = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(mode, "read") == 0 && argc >= 4) {
        fd = checked(open(argv[3], O_RDONLY | O_DIRECT), argv[3]);
        control_fd = argc > 4 ? checked(open(argv[4], O_RDONLY | O_DIRECT), argv[4]) : -1;
        measure(read_block, 1, amount);
    } else if (strcmp(mode, "ask") == 0 && argc == 5) {
        open_socket(argv[3], argv[4]);
        measure(ask, 1, amount);
    } else if (strcmp(mode, "touch") == 0 && argc == 4) {
        fd = checked(open(argv[3], O_RDWR), argv[3]);
        mapping = mmap(NULL, MAPPING, PROT_READ, MAP_SHARED, fd, 0);
        checked(mapping == MAP_FAILED ? -1 : 0, "map");
        measure(touch, 1, amount);
    } else if (strcmp(mode, "count") == 0) {
        measure(count, 1, amount);
    } else if (strcmp(mode, "alternate") == 0) {
        measure(alternate, 1, amount);
    } else if (strcmp(mode, "sleep") == 0) {
        fd = argc == 4 ? checked(open(argv[3], O_WRONLY), argv[3]) : -1;
        measure(nap, amount, amount);
    } else if (strcmp(mode, "echo") == 0 && argc == 4) {
        open_socket(NULL, argv[3]);
        echo(amount);
    } else if (strcmp(mode, "burn") == 0) {
        burn(amount);
    } else {
        errx(2, "usage: see work.c");
    }
}
