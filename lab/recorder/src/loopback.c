/* loopback server|client PORT_FILE
 * The server writes its port to the file, and computes for 20 ms before each of 20 answers. It
 * prints how long that took. */
#include "../../process/src/truth.h"
#include <netinet/in.h>

enum { REQUESTS = 20 };

static struct sockaddr_in address = {.sin_family = AF_INET};

static long time_queued(void)
{
    long running, queued;
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    CHECK(file && fscanf(file, "%ld %ld", &running, &queued) == 2 && fclose(file) == 0);
    return queued;
}

static void serve(int listener, const char *port_file)
{
    socklen_t size = sizeof address;
    CHECK(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    FILE *file = fopen(port_file, "w");
    CHECK(file && fprintf(file, "%d\n", address.sin_port) > 0 && fclose(file) == 0);
    int client = accept(listener, NULL, NULL);
    long cpu = 0, wall = 0, queued = 0, first = 0;
    for (char byte; read(client, &byte, 1) == 1;) {
        long began = now(), began_queued = time_queued(), began_cpu = cpu_time();
        burn(20 * MS);
        cpu += cpu_time() - began_cpu;
        queued += time_queued() - began_queued;
        wall += now() - began;
        first = first ? first : cpu;
        CHECK(write(client, &byte, 1) == 1);
    }
    truth("first", "cpu", first, "ns", "CLOCK_THREAD_CPUTIME_ID");
    truth("answers", "cpu", cpu, "ns", "CLOCK_THREAD_CPUTIME_ID");
    truth("answers", "wall", wall, "ns", "CLOCK_MONOTONIC");
    truth("answers", "queued", queued, "ns", "schedstat field 2");
}

static void request(int server, const char *port_file)
{
    FILE *file = fopen(port_file, "r");
    CHECK(file && fscanf(file, "%hu", &address.sin_port) == 1 && fclose(file) == 0);
    CHECK(connect(server, (struct sockaddr *)&address, sizeof address) == 0);
    long start = now();
    char byte = 0;
    for (int i = 0; i < REQUESTS; i++)
        CHECK(write(server, &byte, 1) == 1 && read(server, &byte, 1) == 1);
    truth_window(start);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    prctl(PR_SET_NAME, argv[1]);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    (strcmp(argv[1], "server") == 0 ? serve : request)(socket(AF_INET, SOCK_STREAM, 0), argv[2]);
}
