/* busy-producer MILLISECONDS
 * A producer that never sleeps. It sends itself datagrams, so that timer interrupts often fall
 * inside a softirq, and wakes a consumer on another CPU through a pipe every millisecond. */
#include "../../process/src/truth.h"
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>

static int channel[2];
static cpu_set_t allowed;

static void become(const char *name, int nth_cpu)
{
    int cpu = 0;
    while (!CPU_ISSET(cpu, &allowed) || nth_cpu-- > 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0 && prctl(PR_SET_NAME, name) == 0);
}

static void *consume(void *result)
{
    become("consumer", 1);
    for (char byte; read(channel[0], &byte, 1) == 1;) {
    }
    return result;
}

static int socket_to_self(void)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    CHECK(bind(fd, &address, size) == 0 && getsockname(fd, &address, &size) == 0);
    CHECK(connect(fd, &address, size) == 0);
    return fd;
}

int main(int argc, char **argv)
{
    pthread_t consumer;
    CHECK(argc == 2 && pipe(channel) == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CHECK(CPU_COUNT(&allowed) > 1 && pthread_create(&consumer, NULL, consume, NULL) == 0);
    usleep(1000); /* under SCHED_FIFO the consumer needs this CPU to move away from it */
    become("producer", 0);
    int self = socket_to_self();
    char byte = 0;
    for (long due = now(), end = due + strtol(argv[1], NULL, 10) * MS; now() < end;) {
        send(self, &byte, 1, 0);
        recv(self, &byte, 1, 0);
        if (now() > due) {
            CHECK(write(channel[1], &byte, 1) == 1);
            due = now() + MS;
        }
    }
    close(channel[1]);
    pthread_join(consumer, NULL);
}
