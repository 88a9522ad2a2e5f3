#include "base/intern.h"

#include <stdint.h>
#include <string.h>

enum { RECENT_BITS = 10 };

typedef struct {
    const char *text;
    size_t length;
} Recent;

struct InternPool {
    GStringChunk *chunk;
    GHashTable *strings;
    size_t bytes;
};

static GMutex lock;
static InternPool lasting, transient;
static _Thread_local bool in_transient_scope;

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

static const char *add_to_pool(InternPool *pool, const char *text)
{
    enum { BLOCK_SIZE = 1 << 16, TABLE_BYTES_PER_STRING = 24 };
    g_mutex_lock(&lock);
    if (!pool->chunk)
        *pool =
            (InternPool){g_string_chunk_new(BLOCK_SIZE), g_hash_table_new(g_str_hash, g_str_equal)};
    char *copy = g_hash_table_lookup(pool->strings, text);
    if (!copy) {
        copy = g_string_chunk_insert(pool->chunk, text);
        g_hash_table_add(pool->strings, copy);
        pool->bytes += strlen(text) + TABLE_BYTES_PER_STRING;
    }
    g_mutex_unlock(&lock);
    return copy;
}

const char *intern(const char *text, size_t length)
{
    /* Decoders ask for the same few names millions of times; this keeps them off the lock. */
    static _Thread_local Recent recent[1 << RECENT_BITS];
    if (length == 0)
        return add_to_pool(&lasting, "");
    if (G_UNLIKELY(in_transient_scope))
        return intern_transient(text, length);
    Recent *slot = &recent[recent_slot(text, length)];
    if (slot->length != length || memcmp(slot->text, text, length) != 0) {
        g_autofree char *copy = g_strndup(text, length);
        *slot = (Recent){add_to_pool(&lasting, copy), strlen(copy)};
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
    return add_to_pool(in_transient_scope ? &transient : &lasting, text);
}

const char *intern_transient(const char *text, size_t length)
{
    g_autofree char *copy = g_strndup(text, length);
    return add_to_pool(&transient, copy);
}

const char *intern_transient_string(const char *text)
{
    return text ? add_to_pool(&transient, text) : NULL;
}

size_t intern_transient_bytes(void)
{
    return transient.bytes;
}

InternPool *intern_replace_transient(void)
{
    g_mutex_lock(&lock);
    InternPool *old = g_memdup2(&transient, sizeof transient);
    transient = (InternPool){0};
    g_mutex_unlock(&lock);
    return old;
}

void intern_pool_free(InternPool *pool)
{
    g_clear_pointer(&pool->strings, g_hash_table_unref);
    g_clear_pointer(&pool->chunk, g_string_chunk_free);
    g_free(pool);
}

TransientScope transient_scope(void)
{
    TransientScope scope = {in_transient_scope};
    in_transient_scope = true;
    return scope;
}

void transient_scope_end(const TransientScope *scope)
{
    in_transient_scope = scope->nested;
}
