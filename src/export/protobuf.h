/* Protocol Buffers' wire format, appended to a GString. The libraries build a message as a tree and
 * then pack it; the exports write millions of values as they go. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum { PROTO_VARINT = 0, PROTO_LENGTH_DELIMITED = 2, PROTO_MAX_VARINT = 10 };

static inline size_t proto_encode_varint(char *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (char)(value | 0x80);
    to[size++] = (char)value;
    return size;
}

/* An element of a packed field. */
static inline void proto_raw_varint(GString *out, uint64_t value)
{
    size_t length = out->len;
    if (G_UNLIKELY(length + PROTO_MAX_VARINT >= out->allocated_len))
        g_string_set_size(out, length + PROTO_MAX_VARINT);
    out->len = length + proto_encode_varint(out->str + length, value);
}

/* Any integer field but sint and fixed ones; also a bool or an enum. */
static inline void proto_varint(GString *out, uint32_t field, uint64_t value)
{
    proto_raw_varint(out, field << 3 | PROTO_VARINT);
    proto_raw_varint(out, value);
}

static inline void proto_bytes(GString *out, uint32_t field, const void *bytes, size_t size)
{
    proto_raw_varint(out, field << 3 | PROTO_LENGTH_DELIMITED);
    proto_raw_varint(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

/* `text` must be valid UTF-8. */
static inline void proto_string(GString *out, uint32_t field, const char *text)
{
    proto_bytes(out, field, text, strlen(text));
}

/* Starts a nested message or a packed field, and gives the mark that proto_end() takes. */
static inline size_t proto_begin(GString *out, uint32_t field)
{
    proto_raw_varint(out, field << 3 | PROTO_LENGTH_DELIMITED);
    proto_raw_varint(out, 0); /* room for the length of a short one */
    return out->len;
}

static inline void proto_end(GString *out, size_t mark)
{
    char length[PROTO_MAX_VARINT];
    size_t size = proto_encode_varint(length, out->len - mark);
    out->str[mark - 1] = length[0];
    if (size > 1)
        g_string_insert_len(out, (gssize)mark, length + 1, (gssize)size - 1);
}
