/* Two threads take turns at a mutex that has a symbol, and then at one on the heap. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t held;

__attribute__((noinline)) static void *refresh_cache(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_barrier_wait(&held);
    usleep(100000);
    pthread_mutex_unlock(mutex);
    return NULL;
}

__attribute__((noinline)) static void read_cache(pthread_mutex_t *mutex)
{
    pthread_t holder;
    pthread_create(&holder, NULL, refresh_cache, mutex);
    pthread_barrier_wait(&held);
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    pthread_detach(holder); /* a join would put the path through the holder, and past the lock */
}

int main(void)
{
    pthread_barrier_init(&held, NULL, 2);
    read_cache(&cache_lock);
    pthread_mutex_t *anonymous = malloc(sizeof(pthread_mutex_t));
    pthread_mutex_init(anonymous, NULL);
    read_cache(anonymous);
    usleep(50000);
    free(anonymous);
    return 0;
}
