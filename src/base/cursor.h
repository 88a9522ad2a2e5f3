/* The one checked reader of binary data. A read past the end gives zeros and sets `overrun`, so a
 * parser reads a whole structure and checks once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at, *end;
    bool swapped; /* the data's byte order is not this machine's */
    bool overrun;
} Cursor;

static inline Cursor cursor_over(const void *data, size_t size, bool swapped)
{
    return (Cursor){data, size ? (const uint8_t *)data + size : data, swapped, false};
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size)
        cursor->at += size;
    return bytes;
}

/* A cursor over the next `size` bytes; empty and overrun if there are fewer. */
static inline Cursor cursor_slice(Cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    Cursor slice = cursor_over(bytes, bytes ? size : 0, cursor->swapped);
    slice.overrun = cursor->overrun;
    return slice;
}

static inline void cursor_copy(Cursor *cursor, void *to, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(to, bytes, size);
    else
        memset(to, 0, size);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    uint8_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap64(value) : value;
}

/* A NUL-terminated string in place, or "" if the data ends first. */
static inline const char *cursor_string(Cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->at, left) : 0;
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}
