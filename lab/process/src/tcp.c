/* tcp REQUESTS CLIENTS CLIENT_MICROSECONDS SERVER_MICROSECONDS
 * Each client computes, sends a request over loopback TCP and waits for the reply. One server
 * polls all the connections, and computes for each request. */
#include "truth.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

enum { MAX_CLIENTS = 16 };

static void serve(int listener, int clients, long ns)
{
    struct pollfd connections[MAX_CLIENTS];
    prctl(PR_SET_NAME, "server");
    for (int i = 0; i < clients; i++)
        connections[i] = (struct pollfd){accept(listener, NULL, NULL), POLLIN, 0};
    for (int open = clients; open;) {
        CHECK(poll(connections, clients, -1) > 0);
        for (int i = 0; i < clients; i++) {
            char request;
            if (!connections[i].revents)
                continue;
            if (read(connections[i].fd, &request, 1) == 1) {
                burn(ns);
                CHECK(write(connections[i].fd, &request, 1) == 1);
            } else {
                connections[i].fd = -1;
                open--;
            }
        }
    }
    _exit(0);
}

static void ask(const struct sockaddr_in *address, int requests, long ns)
{
    prctl(PR_SET_NAME, "client");
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!connect(connection, (const struct sockaddr *)address, sizeof *address));
    while (requests--) {
        char message = 0;
        burn(ns);
        CHECK(write(connection, &message, 1) == 1 && read(connection, &message, 1) == 1);
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 5 && atoi(argv[2]) <= MAX_CLIENTS);
    int clients = atoi(argv[2]), listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    CHECK(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, MAX_CLIENTS));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &size));
    long start = now();
    if (!fork())
        serve(listener, clients, atol(argv[4]) * 1000);
    for (int i = 0; i < clients; i++) {
        if (!fork())
            ask(&address, atoi(argv[1]), atol(argv[3]) * 1000);
    }
    while (wait(NULL) > 0) {
    }
    truth_window(start);
}
