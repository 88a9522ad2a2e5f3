/* Gives each distinct fixed-size record a dense index, in order of first appearance. Unlike a
 * GHashTable it allocates nothing per record, which the hot paths cannot afford. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint8_t *records;
    uint32_t *slots; /* index + 1; 0 is free */
    uint32_t count, slot_count;
    size_t record_size;
} RecordSet;

/* Records are compared as bytes, so they have no padding. `record_size` is a multiple of 8. */
void record_set_init(RecordSet *set, size_t record_size);
void record_set_clear(RecordSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RecordSet, record_set_clear)

/* The record's index; equal to the earlier `count` if it is new. */
uint32_t record_set_add(RecordSet *set, const void *record);

/* Valid until the next record is added. */
static inline const void *record_set_at(const RecordSet *set, uint32_t index)
{
    return set->records + (size_t)index * set->record_size;
}
