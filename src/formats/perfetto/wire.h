/* Reading Protocol Buffers' wire format in place. The libraries unpack a whole message into a tree,
 * and need every message of a schema that has hundreds. Nothing here recurses: a nested message is
 * only bytes until its reader asks for its fields. */
#pragma once

#include "base/cursor.h"
#include "base/intern.h"

typedef struct {
    uint32_t number;
    bool is_bytes;  /* a string, a message or a packed list */
    uint64_t value; /* 0 for bytes */
    Cursor bytes;   /* empty for a number */
} WireField;

static inline uint64_t wire_varint(Cursor *cursor)
{
    uint64_t value = 0;
    const uint8_t *at = cursor->at;
    if (G_LIKELY(at < cursor->end && *at < 0x80))
        return *cursor->at++;
    for (unsigned shift = 0; at < cursor->end && shift < 64; shift += 7) {
        uint8_t byte = *at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            cursor->at = at;
            return value;
        }
    }
    cursor->at = cursor->end;
    cursor->overrun = true;
    return 0;
}

/* False at the message's end, or at damage, which sets its `overrun`. */
__attribute__((always_inline)) static inline bool wire_next(Cursor *message, WireField *field)
{
    enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5, MAX_NUMBER = 1 << 29 };
    if (message->at == message->end)
        return false;
    uint64_t tag = wire_varint(message);
    *field = (WireField){.number = tag >> 3, .is_bytes = (tag & 7) == BYTES};
    if ((tag & 7) == VARINT)
        field->value = wire_varint(message);
    else if (field->is_bytes)
        field->bytes = cursor_slice(message, wire_varint(message));
    else if ((tag & 7) == FIXED64 || (tag & 7) == FIXED32)
        cursor_take(message, (tag & 7) == FIXED64 ? 8 : 4); /* no field that is read has these */
    else
        message->overrun = true;
    message->overrun |= tag >> 3 == 0 || tag >> 3 >= MAX_NUMBER;
    return !message->overrun;
}

/* The next field with this number. */
static inline bool wire_find(Cursor *message, uint32_t number, WireField *field)
{
    while (wire_next(message, field)) {
        if (field->number == number)
            return true;
    }
    return false;
}

/* The first field with this number; all zeros if there is none. */
static inline WireField wire_field(Cursor message, uint32_t number)
{
    WireField field;
    return wire_find(&message, number, &field) ? field : (WireField){0};
}

static inline uint64_t wire_number(Cursor message, uint32_t number)
{
    return wire_field(message, number).value;
}

static inline Cursor wire_bytes(Cursor message, uint32_t number)
{
    return wire_field(message, number).bytes;
}

/* Interned; NULL if it is empty. */
static inline const char *wire_intern(Cursor bytes)
{
    return cursor_left(&bytes) ? intern((const char *)bytes.at, cursor_left(&bytes)) : NULL;
}

static inline const char *wire_string(Cursor message, uint32_t number)
{
    return wire_intern(wire_bytes(message, number));
}

/* Steps through a repeated number, packed or not. Starts as {message, number}. */
typedef struct {
    Cursor message;
    uint32_t number;
    Cursor packed;
} WireList;

static inline bool wire_list_next(WireList *list, uint64_t *value)
{
    for (WireField field; !cursor_left(&list->packed); list->packed = field.bytes) {
        if (!wire_find(&list->message, list->number, &field))
            return false;
        *value = field.value;
        if (!field.is_bytes)
            return true;
    }
    *value = wire_varint(&list->packed);
    return true;
}
