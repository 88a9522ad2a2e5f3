#include "record/raw_batch.h"

RawBatch *raw_batch_new(void)
{
    RawBatch *batch = g_new(RawBatch, 1);
    *batch = (RawBatch){g_byte_array_new(), g_array_new(false, false, sizeof(uint32_t))};
    return batch;
}

void raw_batch_free(RawBatch *batch)
{
    g_byte_array_unref(batch->bytes);
    g_array_unref(batch->offsets);
    g_free(batch);
}

void raw_batch_add(RawBatch *batch, const RawEvent *event, size_t size)
{
    uint32_t offset = batch->bytes->len;
    g_array_append_val(batch->offsets, offset);
    g_byte_array_set_size(batch->bytes, offset + (((guint)size + 7) & ~7U));
    memcpy(batch->bytes->data + offset, event, size);
    batch->latest = MAX(batch->latest, (int64_t)event->time);
}

struct Sorter {
    GPtrArray *waiting; /* RawEvent, in `batches` */
    GQueue batches;
};

Sorter *sorter_new(void)
{
    Sorter *sorter = g_new(Sorter, 1);
    *sorter = (Sorter){g_ptr_array_new(), G_QUEUE_INIT};
    return sorter;
}

void sorter_free(Sorter *sorter)
{
    g_ptr_array_unref(sorter->waiting);
    g_queue_clear_full(&sorter->batches, (GDestroyNotify)raw_batch_free);
    g_free(sorter);
}

static int by_time(const void *a, const void *b)
{
    uint64_t left = (*(const RawEvent *const *)a)->time;
    uint64_t right = (*(const RawEvent *const *)b)->time;
    return (left > right) - (left < right);
}

void sorter_add(Sorter *sorter, RawBatch *batch, void (*take)(void *data, const RawEvent *event),
                void *data)
{
    GPtrArray *waiting = sorter->waiting;
    for (guint i = 0; i < batch->offsets->len; i++)
        g_ptr_array_add(waiting, batch->bytes->data + g_array_index(batch->offsets, uint32_t, i));
    g_ptr_array_sort(waiting, by_time);
    int64_t until = batch->complete_until;
    guint done = 0;
    for (; done < waiting->len && (int64_t)((RawEvent *)waiting->pdata[done])->time < until; done++)
        take(data, waiting->pdata[done]);
    if (done)
        g_ptr_array_remove_range(waiting, 0, done);
    g_queue_push_tail(&sorter->batches, batch);
    while (sorter->batches.head && ((RawBatch *)sorter->batches.head->data)->latest < until)
        raw_batch_free(g_queue_pop_head(&sorter->batches));
}
