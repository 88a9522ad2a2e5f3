/* queue ITEMS PRODUCER_MICROSECONDS NAME:MICROSECONDS...
 * "producer" fills a queue of eight items, from which a thread for each NAME takes the next one. */
#include "truth.h"

#include <semaphore.h>
#include <stdatomic.h>

static sem_t items, room;
static atomic_int untaken;

static void *consume(void *argument)
{
    char *cost = argument;
    prctl(PR_SET_NAME, strsep(&cost, ":"));
    CHECK(cost);
    while (untaken-- > 0) {
        sem_wait(&items);
        sem_post(&room);
        burn(atol(cost) * 1000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[64];
    int count = argc - 3;
    CHECK(count > 0 && count <= 64 && !sem_init(&items, 0, 0) && !sem_init(&room, 0, 8));
    untaken = atoi(argv[1]);
    long start = now();
    for (int i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, consume, argv[i + 3]));
    prctl(PR_SET_NAME, "producer");
    for (int i = atoi(argv[1]); i > 0; i--) {
        burn(atol(argv[2]) * 1000);
        sem_wait(&room);
        sem_post(&items);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    truth_window(start);
}
