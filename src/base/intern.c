#include "base/intern.h"

#include <stdint.h>
#include <string.h>

enum { RECENT_BITS = 10 };

typedef struct {
    const char *text;
    size_t length;
} Recent;

/* Hashes only the ends: a collision costs a trip to the pool, nothing more. */
static unsigned recent_slot(const char *text, size_t length)
{
    uint64_t head = 0;
    uint64_t tail = 0;
    if (length >= sizeof head) {
        memcpy(&head, text, sizeof head);
        memcpy(&tail, text + length - sizeof tail, sizeof tail);
    } else {
        for (size_t i = 0; i < length; i++)
            head = head << 8 | (uint8_t)text[i];
    }
    return ((head * 0x9e3779b97f4a7c15U + length) ^ tail) * 0xff51afd7ed558ccdU >>
           (64 - RECENT_BITS);
}

static const char *intern_under_lock(const char *text)
{
    enum { BLOCK_SIZE = 1 << 16 };
    static GMutex lock;
    static GStringChunk *pool;
    g_mutex_lock(&lock);
    if (!pool)
        pool = g_string_chunk_new(BLOCK_SIZE);
    const char *copy = g_string_chunk_insert_const(pool, text);
    g_mutex_unlock(&lock);
    return copy;
}

const char *intern(const char *text, size_t length)
{
    /* Decoders ask for the same few names millions of times; this keeps them off the lock. */
    static _Thread_local Recent recent[1 << RECENT_BITS];
    if (length == 0)
        return intern_under_lock("");
    Recent *slot = &recent[recent_slot(text, length)];
    if (slot->length != length || memcmp(slot->text, text, length) != 0) {
        g_autofree char *copy = g_strndup(text, length);
        *slot = (Recent){intern_under_lock(copy), strlen(copy)};
    }
    return slot->text;
}

const char *intern_string(const char *text)
{
    return intern(text, strlen(text));
}

const char *intern_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return intern_under_lock(text);
}
