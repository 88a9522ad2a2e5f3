/* Gives each distinct key a value of its own, zeroed at first, and a dense index. */
#pragma once

#include "base/record_set.h"

#include <stdbool.h>

typedef struct {
    RecordSet keys;
    GArray *values;
} KeyedArray;

/* Keys are as in a RecordSet. */
static inline void keyed_array_init(KeyedArray *array, size_t key_size, size_t value_size)
{
    record_set_init(&array->keys, key_size);
    array->values = g_array_new(false, true, value_size);
}

static inline void keyed_array_clear(KeyedArray *array)
{
    record_set_clear(&array->keys);
    g_clear_pointer(&array->values, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KeyedArray, keyed_array_clear)

/* The key's index. `is_new` may be NULL. */
static inline uint32_t keyed_array_index(KeyedArray *array, const void *key, bool *is_new)
{
    uint32_t index = record_set_add(&array->keys, key);
    if (is_new)
        *is_new = index == array->values->len;
    if (index == array->values->len)
        g_array_set_size(array->values, index + 1);
    return index;
}

/* Each is valid until the next key is added. */
#define keyed_array_at(array, Type, index) (&g_array_index((array)->values, Type, index))
#define keyed_array_get(array, Type, key)                                                          \
    __extension__({                                                                                \
        uint32_t index_ = keyed_array_index(array, key, NULL);                                     \
        keyed_array_at(array, Type, index_);                                                       \
    })
