/* The events that perf was asked for: their perf_event_attr, and the ids that records carry. */
#pragma once

#include "formats/tracepoint/tracepoint.h"

typedef enum {
    ATTR_SAMPLES,      /* a profile's samples, or a tracepoint that says nothing of scheduling */
    ATTR_TRACEPOINT,   /* its raw data is decoded */
    ATTR_SWITCH_STACK, /* it fires at each switch-out, but tells only the stack */
    ATTR_OFF_CPU,      /* the waits of `perf record --off-cpu` */
    ATTR_IGNORED,
} AttrRole;

typedef struct {
    uint32_t type;
    uint64_t config;
    uint64_t period_or_frequency;
    uint64_t sample_type, read_format, branch_sample_type, user_registers;
    uint16_t max_stack; /* the most frames in a call chain */
    bool by_frequency, enable_on_exec, sample_id_all;
    const char *name; /* interned; NULL until it is known */

    /* From the first pass. */
    uint64_t samples;
    uint64_t switch_shaped; /* samples whose raw data has the shape of sched_switch's */

    AttrRole role;
    Tracepoint *tracepoint; /* may be NULL */
    int64_t source;         /* in Trace.sample_sources; -1 until its first sample */
} Attr;

enum { QUICK_IDS = 256 };

typedef struct {
    GPtrArray *all;
    GHashTable *by_id;
    /* Ids are nearly consecutive, so their low bits settle most look-ups. */
    struct {
        uint64_t id;
        Attr *attr;
    } quick[QUICK_IDS];
} Attrs;

void attrs_init(Attrs *attrs);
void attrs_clear(Attrs *attrs);
/* Takes a perf_event_attr of any size, and an array of ids. False past the limits. */
bool attrs_add(Attrs *attrs, Cursor attr, Cursor ids);
bool attrs_add_id(Attrs *attrs, Attr *attr, uint64_t id);
/* NULL if the id is unknown. */
Attr *attrs_find(const Attrs *attrs, uint64_t id);

bool attr_is_software(const Attr *attr, uint64_t config);
/* Interned: perf's name for an event that the file does not name. */
const char *attr_default_name(const Attr *attr);
