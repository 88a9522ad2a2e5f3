/* What the decoder of one kind of tracepoint is given. Private to this folder. */
#pragma once

#include "formats/tracepoint/description.h"
#include "formats/tracepoint/tracepoint.h"

enum { MAX_DECODED_FIELDS = 7, MAX_NAME_TABLES = 2, KNOWN_STATES = 512 };

typedef struct Layout {
    Field pid, flags;
    Field fields[MAX_DECODED_FIELDS]; /* in the order of Decoder.fields */
    GArray *names[MAX_NAME_TABLES];   /* NamedValues, of the first calls of Decoder.printer */
    uint32_t min_size;                /* of a record that holds all of those fields */
    bool usable;
    const char *vector_name;
    uint8_t states[KNOWN_STATES]; /* prev_state -> TaskState, filled in as they turn up */
} Layout;

/* At least `layout->min_size` bytes. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    Layout *layout;
    const Tracepoints *set;
} Record;

typedef struct Decoder {
    const char *system;
    const char *name; /* a glob */
    EventKind kind;
    /* False if the record makes no event. */
    bool (*decode)(const Record *record, Event *event);
    /* A field that some kernels lack starts with '?'. */
    const char *fields[MAX_DECODED_FIELDS];
    const char *printer; /* the function whose tables of names it needs, or NULL */
} Decoder;

/* Each ends with a row of zeros. */
extern const Decoder sched_decoders[], interrupt_decoders[], block_decoders[], kvm_decoders[];

static inline int64_t field_number(const Record *record, const Field *field)
{
    Cursor at = cursor_over(record->bytes + field->offset, sizeof(uint64_t), record->set->swapped);
    if (field->size == 4)
        return field->is_signed ? (int64_t)(int32_t)cursor_u32(&at) : (int64_t)cursor_u32(&at);
    if (field->size == 8)
        return (int64_t)cursor_u64(&at);
    if (field->size == 2)
        return field->is_signed ? (int16_t)cursor_u16(&at) : cursor_u16(&at);
    return field->size == 1 ? cursor_u8(&at) : 0;
}

static inline bool record_has(const Record *record, int field)
{
    return record->layout->fields[field].present;
}

/* 0 if the field is absent. */
static inline int64_t record_number(const Record *record, int field)
{
    return field_number(record, &record->layout->fields[field]);
}

/* The bytes of a string, which may end early at a NUL; empty if it lies outside the record. */
Cursor record_text(const Record *record, int field);
/* Interned. */
const char *record_string(const Record *record, int field);
/* The name of `value` in one of the layout's tables, or NULL. */
const char *record_value_name(const Record *record, int table, uint32_t value);
