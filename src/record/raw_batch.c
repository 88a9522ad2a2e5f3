#include "record/raw_batch.h"

/* A record is at most this far out of place in its ring: an interrupt or another CPU came between
 * its time and its writing. One that goes further back begins another ring's records. */
enum { LONGEST_INSERTION = 8 };

enum { MAX_POOLED = 2, MAX_POOLED_WORDS = 3 << 17 };

static void destroy_batch(void *batch)
{
    g_free(((RawBatch *)batch)->words);
    g_free(batch);
}

GAsyncQueue *raw_batch_pool_new(void)
{
    return g_async_queue_new_full(destroy_batch);
}

RawBatch *raw_batch_new(GAsyncQueue *pool)
{
    RawBatch *batch = g_async_queue_try_pop(pool);
    if (!batch)
        batch = g_new0(RawBatch, 1);
    *batch = (RawBatch){batch->words, .capacity = batch->capacity, .pool = pool};
    return batch;
}

void raw_batch_free(RawBatch *batch)
{
    if (batch->capacity <= MAX_POOLED_WORDS && g_async_queue_length(batch->pool) < MAX_POOLED)
        g_async_queue_push(batch->pool, batch);
    else
        destroy_batch(batch);
}

/* With the time at hand, sorting does not touch the records. */
typedef struct {
    uint64_t order; /* twice the time, and one more if it is RAW_BUFFERED */
    const RawEvent *event;
} Entry;

/* The records come as a few long runs that are in order, one for each ring, so it merges those. */
struct Sorter {
    GArray *waiting, *spare; /* Entry, in `batches` */
    GArray *run_ends;        /* guint */
    GQueue batches;
};

Sorter *sorter_new(void)
{
    Sorter *sorter = g_new(Sorter, 1);
    *sorter =
        (Sorter){g_array_new(false, false, sizeof(Entry)), g_array_new(false, false, sizeof(Entry)),
                 g_array_new(false, false, sizeof(guint)), G_QUEUE_INIT};
    return sorter;
}

void sorter_free(Sorter *sorter)
{
    g_array_unref(sorter->waiting);
    g_array_unref(sorter->spare);
    g_array_unref(sorter->run_ends);
    g_queue_clear_full(&sorter->batches, (GDestroyNotify)raw_batch_free);
    g_free(sorter);
}

static void add_runs(Sorter *sorter, const RawBatch *batch)
{
    guint end = sorter->waiting->len, run_start = 0;
    Entry *entries = (Entry *)g_array_set_size(sorter->waiting, end + (guint)batch->count)->data;
    g_array_set_size(sorter->run_ends, 0);
    for (size_t at = 0; at < batch->length; at += 1 + batch->words[at], end++) {
        const RawEvent *event = (const RawEvent *)&batch->words[at + 1];
        Entry entry = {2 * event->time + ((event->flags & RAW_BUFFERED) != 0), event};
        if (end - run_start > LONGEST_INSERTION &&
            entries[end - LONGEST_INSERTION - 1].order > entry.order) {
            g_array_append_val(sorter->run_ends, end);
            run_start = end;
        }
        guint place = end;
        for (; place > run_start && entries[place - 1].order > entry.order; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    g_array_append_val(sorter->run_ends, end);
}

static void merge_pair(const Entry *from, Entry *to, guint start, guint middle, guint end)
{
    const Entry *left = from + start, *right = from + middle;
    for (to += start; left < from + middle && right < from + end; to++) {
        bool is_left = left->order <= right->order;
        *to = *(is_left ? left : right);
        left += is_left;
        right += !is_left;
    }
    to = mempcpy(to, left, (size_t)(from + middle - left) * sizeof *to);
    memcpy(to, right, (size_t)(from + end - right) * sizeof *to);
}

static void merge_runs(Sorter *sorter)
{
    guint *ends = (guint *)sorter->run_ends->data;
    g_array_set_size(sorter->spare, sorter->waiting->len);
    for (guint runs = sorter->run_ends->len; runs > 1; runs = (runs + 1) / 2) {
        for (guint run = 0, start = 0; run < runs; run += 2) {
            guint end = ends[MIN(run + 1, runs - 1)];
            merge_pair((const Entry *)sorter->waiting->data, (Entry *)sorter->spare->data, start,
                       ends[run], end);
            ends[run / 2] = start = end;
        }
        GArray *merged = sorter->spare;
        sorter->spare = sorter->waiting;
        sorter->waiting = merged;
    }
}

void sorter_add(Sorter *sorter, RawBatch *batch, void (*take)(void *data, const RawEvent *event),
                void *data)
{
    add_runs(sorter, batch);
    merge_runs(sorter);
    GArray *waiting = sorter->waiting;
    int64_t until = batch->complete_until;
    guint done = 0;
    for (; done < waiting->len && g_array_index(waiting, Entry, done).order < 2 * (uint64_t)until;
         done++)
        take(data, g_array_index(waiting, Entry, done).event);
    if (done)
        g_array_remove_range(waiting, 0, done);
    g_queue_push_tail(&sorter->batches, batch);
    while (sorter->batches.head && ((RawBatch *)sorter->batches.head->data)->latest < until)
        raw_batch_free(g_queue_pop_head(&sorter->batches));
}
