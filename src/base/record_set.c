#include "base/record_set.h"

#include <stdbool.h>
#include <string.h>

static uint64_t word_at(const void *record, size_t offset)
{
    uint64_t word;
    memcpy(&word, (const uint8_t *)record + offset, sizeof word);
    return word;
}

static uint32_t first_slot(const RecordSet *set, const void *record)
{
    uint64_t hash = 0;
    for (size_t offset = 0; offset < set->record_size; offset += sizeof hash)
        hash = ((hash << 29 | hash >> 35) ^ word_at(record, offset)) * 0x9e3779b97f4a7c15U;
    return (uint32_t)(hash >> 32) & (set->slot_count - 1);
}

static bool holds(const RecordSet *set, uint32_t index, const void *record)
{
    const void *held = record_set_at(set, index);
    uint64_t difference = 0;
    for (size_t offset = 0; offset < set->record_size; offset += sizeof difference)
        difference |= word_at(held, offset) ^ word_at(record, offset);
    return difference == 0;
}

static void grow(RecordSet *set)
{
    set->slot_count = MAX(set->slot_count * 2, 16);
    set->records = g_realloc_n(set->records, set->slot_count / 2, set->record_size);
    g_free(set->slots);
    set->slots = g_new0(uint32_t, set->slot_count);
    for (uint32_t index = 0; index < set->count; index++) {
        uint32_t slot = first_slot(set, record_set_at(set, index));
        while (set->slots[slot])
            slot = (slot + 1) & (set->slot_count - 1);
        set->slots[slot] = index + 1;
    }
}

void record_set_init(RecordSet *set, size_t record_size)
{
    g_assert(record_size % sizeof(uint64_t) == 0);
    *set = (RecordSet){.record_size = record_size};
}

void record_set_clear(RecordSet *set)
{
    g_free(set->records);
    g_free(set->slots);
    record_set_init(set, set->record_size);
}

uint32_t record_set_add(RecordSet *set, const void *record)
{
    if (set->count == set->slot_count / 2)
        grow(set);
    uint32_t slot = first_slot(set, record);
    for (; set->slots[slot]; slot = (slot + 1) & (set->slot_count - 1)) {
        if (holds(set, set->slots[slot] - 1, record))
            return set->slots[slot] - 1;
    }
    memcpy(set->records + (size_t)set->count * set->record_size, record, set->record_size);
    set->slots[slot] = ++set->count;
    return set->count - 1;
}
