#include "record/raw_batch.h"

/* A record is at most this far out of place in its ring: an interrupt or another CPU came between
 * its time and its writing. One that goes further back begins another ring's records. */
enum { LONGEST_INSERTION = 8 };

RawBatch *raw_batch_new(size_t capacity)
{
    RawBatch *batch = g_new(RawBatch, 1);
    *batch = (RawBatch){g_new(uint64_t, capacity), .capacity = capacity};
    return batch;
}

void raw_batch_free(RawBatch *batch)
{
    g_free(batch->words);
    g_free(batch);
}

void raw_batch_add(RawBatch *batch, const RawEvent *event, size_t size)
{
    size_t words = (size + sizeof *batch->words - 1) / sizeof *batch->words;
    size_t end = batch->length + 1 + words;
    if (end > batch->capacity) {
        batch->capacity = 2 * end;
        batch->words = g_renew(uint64_t, batch->words, batch->capacity);
    }
    batch->words[batch->length] = words;
    memcpy(&batch->words[batch->length + 1], event, size);
    batch->length = end;
    batch->count++;
    batch->latest = MAX(batch->latest, (int64_t)event->time);
}

/* With the time at hand, sorting does not touch the records. */
typedef struct {
    int64_t time;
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
        Entry entry = {(int64_t)event->time, event};
        if (end - run_start > LONGEST_INSERTION &&
            entries[end - LONGEST_INSERTION - 1].time > entry.time) {
            g_array_append_val(sorter->run_ends, end);
            run_start = end;
        }
        guint place = end;
        for (; place > run_start && entries[place - 1].time > entry.time; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
    g_array_append_val(sorter->run_ends, end);
}

static void merge_pair(const Entry *from, Entry *to, guint start, guint middle, guint end)
{
    for (guint left = start, right = middle, at = start; at < end; at++) {
        bool is_left = right == end || (left < middle && from[left].time <= from[right].time);
        to[at] = from[is_left ? left++ : right++];
    }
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
    for (; done < waiting->len && g_array_index(waiting, Entry, done).time < until; done++)
        take(data, g_array_index(waiting, Entry, done).event);
    if (done)
        g_array_remove_range(waiting, 0, done);
    g_queue_push_tail(&sorter->batches, batch);
    while (sorter->batches.head && ((RawBatch *)sorter->batches.head->data)->latest < until)
        raw_batch_free(g_queue_pop_head(&sorter->batches));
}
