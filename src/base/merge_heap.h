/* Picks the earliest of several sequences that are each in time order. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t time;  /* of the sequence's next item */
    uint64_t rank; /* the lower wins a tie */
    void *source;
} MergeHead;

/* A binary heap of MergeHeads; its first is the earliest. */
static inline GArray *merge_heap_new(void)
{
    return g_array_new(false, false, sizeof(MergeHead));
}

static inline MergeHead *merge_heap_first(const GArray *heap)
{
    return (MergeHead *)heap->data;
}

static inline bool merge_head_precedes(const MergeHead *a, const MergeHead *b)
{
    return a->time != b->time ? a->time < b->time : a->rank < b->rank;
}

static inline void merge_heap_add(GArray *heap, MergeHead head)
{
    g_array_append_val(heap, head);
    MergeHead *heads = merge_heap_first(heap);
    size_t at = heap->len - 1;
    for (; at && merge_head_precedes(&head, &heads[(at - 1) / 2]); at = (at - 1) / 2)
        heads[at] = heads[(at - 1) / 2];
    heads[at] = head;
}

static inline void merge_heap_replace_first(GArray *heap, MergeHead head)
{
    MergeHead *heads = merge_heap_first(heap);
    size_t at = 0;
    for (size_t child = 1; child < heap->len; child = 2 * at + 1) {
        child += child + 1 < heap->len && merge_head_precedes(&heads[child + 1], &heads[child]);
        if (!merge_head_precedes(&heads[child], &head))
            break;
        heads[at] = heads[child];
        at = child;
    }
    heads[at] = head;
}

static inline void merge_heap_remove_first(GArray *heap)
{
    MergeHead last = merge_heap_first(heap)[--heap->len];
    if (heap->len)
        merge_heap_replace_first(heap, last);
}
