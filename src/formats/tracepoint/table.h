/* The one table of the tracepoints that make events. A row names a tracepoint's fields, says where
 * each format keeps them, and has one function that turns their values into an event. Each format
 * has a getter that finds the values: record.c in the kernel's binary records,
 * text/printed_fields.c in text, and perfetto/ftrace_fields.c in Perfetto's messages.
 *
 * Switches and wake-ups are nearly all of a trace, so the getters have tuned paths for them. */
#pragma once

#include "event/event.h"

enum { MAX_FIELDS = 7, MAX_PRINT_FORMATS = 4, MAX_NAME_TABLES = 2, MINOR_BITS = 20 };

/* Those from VALUE_COMM on are text. */
typedef enum {
    VALUE_NUMBER,
    VALUE_HEX,    /* a number that the kernel prints in hexadecimal with no 0x */
    VALUE_TID,    /* a record in which it is out of range is malformed */
    VALUE_DEVICE, /* the kernel's dev_t */
    VALUE_COMM,   /* a task's name, which may imitate whatever is printed after it */
    VALUE_TEXT,
    VALUE_FUNCTION, /* the name of a kernel address; absent where it has none */
    VALUE_CONSTANT, /* a string that a binary record only points to */
} ValueType;

typedef enum {
    FIELD_REQUIRED,
    FIELD_OPTIONAL, /* some kernels or tools leave it out */
    FIELD_PRINTED,  /* not in the record: something that its print format works out */
} FieldPresence;

typedef struct {
    const char *name;
    ValueType type;
    uint8_t perfetto; /* its number in Perfetto's message, or 0 */
    FieldPresence presence;
    const char *old_name; /* may be NULL */
} FieldSpec;

/* All zeros if it is absent. */
typedef struct {
    bool present;
    uint32_t length;
    const char *text;
    int64_t number;
} FieldValue;

typedef struct {
    uint32_t value;
    const char *name; /* interned */
} NamedValue;

typedef struct {
    FieldValue values[MAX_FIELDS]; /* in the order of the row's fields */
    const char *vector_name;       /* see tracepoint_vector_name() */
    GArray *const
        *names; /* NamedValues of the first calls of `printer`; NULL if not in the trace */
} Fields;

typedef struct TracepointType {
    const char *system;
    const char *name;  /* may start with a *, which matches anything */
    uint16_t perfetto; /* its number in Perfetto's FtraceEvent, or 0 */
    EventKind kind;
    /* Fills in the zeroed union of an event. False if the record makes none. */
    bool (*decode)(const Fields *fields, Event *event);
    FieldSpec fields[MAX_FIELDS];
    /* How text spells it, other than as NAME=VALUE for each field; the first that matches counts.
     * {NAME} is a field's value, {} any number and * any text. Text is as short as will match, or
     * as long with {NAME+}. Whatever follows the format's end is ignored. */
    const char *print_formats[MAX_PRINT_FORMATS];
    const char *printer; /* the function of the kernel's print format that names values, or NULL */
} TracepointType;

/* NULL if it makes no event. Text does not give the `system`, which is then NULL. */
const TracepointType *tracepoint_type_named(const char *system, const char *name);
const TracepointType *tracepoint_type_of_perfetto(uint32_t number);
/* Interned: "local_timer" for "local_timer_entry". */
const char *tracepoint_vector_name(const char *name);

/* From the flags that the kernel puts in every record. */
static inline Context context_from_flags(uint64_t flags)
{
    enum { HARDIRQ = 0x08, SOFTIRQ = 0x10, NMI = 0x40 };
    if (flags & (HARDIRQ | NMI))
        return CONTEXT_HARDIRQ;
    return flags & SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

/* Perfetto holds a device as user space does. */
uint32_t device_from_user_space(uint64_t device);

/* For the rows, which are kept by subsystem. Each list ends with a row of zeros. */

extern const TracepointType sched_tracepoints[], block_tracepoints[], kvm_tracepoints[],
    marker_tracepoints[], interrupt_tracepoints[];

enum {
    SWITCH_PREV_COMM,
    SWITCH_PREV_PID,
    SWITCH_PREV_PRIO,
    SWITCH_PREV_STATE,
    SWITCH_NEXT_COMM,
    SWITCH_NEXT_PID,
    SWITCH_NEXT_PRIO
};
enum { WAKE_COMM, WAKE_PID, WAKE_PRIO, WAKE_CPU, WAKE_SUCCESS };

static inline bool field_has(const Fields *fields, int field)
{
    return fields->values[field].present;
}

static inline int64_t field_number(const Fields *fields, int field)
{
    return fields->values[field].number;
}

/* Interned; NULL if it is absent. */
const char *field_string(const Fields *fields, int field);
Comm field_comm(const Fields *fields, int field);
