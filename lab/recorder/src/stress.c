/* stress MODE COUNT
 * Shows a recorder COUNT of something that it has to keep: threads, forks, renames, mappings, peers
 * or naps. No name is ever repeated. */
#include "../../process/src/truth.h"
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { PAGE = 4096, BETWEEN_PAUSES = 200 };

static pthread_barrier_t all_started;

FRAME void nap(void)
{
    usleep(1000);
}

static void *meet(void *result)
{
    pthread_barrier_wait(&all_started);
    return result;
}

static void start_threads(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);
    CHECK(threads && pthread_barrier_init(&all_started, NULL, count) == 0);
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, meet, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void rename_self(void)
{
    char name[16];
    snprintf(name, sizeof name, "%lx", now());
    prctl(PR_SET_NAME, name);
}

static void fork_child(void)
{
    if (fork() == 0) {
        rename_self();
        _exit(0);
    }
    wait(NULL);
}

/* As a JIT compiler does. The kernel tells a recorder of a mapping, but never of its end. */
static void map_code(long number)
{
    void *address = (void *)((1L << 38) + number * 2 * PAGE);
    munmap(mmap(address, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
}

/* A request to a server of its own, at a new address of the loopback network; then a wait on it. */
static void call_peer(long number)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK + number % (1 << 16))}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, &address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, &address, &(socklen_t){sizeof address}) == 0);
    CHECK(connect(client, &address, sizeof address) == 0);
    int server = accept(listener, NULL, NULL);
    char byte = 0;
    CHECK(write(client, &byte, 1) == 1 && read(server, &byte, 1) == 1);
    CHECK(write(server, &byte, 1) == 1 && read(client, &byte, 1) == 1);
    ppoll(&(struct pollfd){client, POLLIN}, 1, &(struct timespec){0, 10000}, NULL);
    /* A reset leaves no socket in TIME_WAIT. */
    setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    close(client);
    close(server);
    close(listener);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const char *mode = argv[1];
    long count = strtol(argv[2], NULL, 10);
    if (strcmp(mode, "threads") == 0) {
        start_threads(count);
        return 0;
    }
    for (long i = 0; i < count; i++) {
        if (strcmp(mode, "forks") == 0)
            fork_child();
        else if (strcmp(mode, "renames") == 0)
            rename_self();
        else if (strcmp(mode, "mappings") == 0)
            map_code(i);
        else if (strcmp(mode, "peers") == 0)
            call_peer(i);
        if (strcmp(mode, "naps") == 0 || i % BETWEEN_PAUSES == 0)
            nap();
    }
}
