/* The tracepoints that a binary trace describes, and their records as events. Not thread-safe. */
#pragma once

#include "base/cursor.h"
#include "event/trace.h"
#include "symbols/symbols.h"

typedef enum {
    TRACEPOINT_COUNTED, /* it makes no event */
    TRACEPOINT_DECODED,
    TRACEPOINT_KERNEL_STACK,
    TRACEPOINT_USER_STACK,
} TracepointRole;

typedef struct {
    const char *system, *name; /* interned */
    uint64_t count;            /* kept by the reader, for tracepoints_report_counts() */
    TracepointRole role;

    const struct TracepointType *type;
    char *description;
    struct Layout *layout; /* made from the description when the first record is decoded */
} Tracepoint;

typedef struct {
    GPtrArray *by_id;
    Trace *trace;
    Symbols *symbols;
    GHashTable *strings; /* kernel address -> interned text */
    bool swapped;
    uint8_t long_size; /* the kernel's */
} Tracepoints;

Tracepoints *tracepoints_new(Trace *trace, Symbols *symbols);
void tracepoints_free(Tracepoints *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tracepoints, tracepoints_free)

/* Takes one format description. */
void tracepoints_add(Tracepoints *set, const char *system, Cursor description);
/* Takes tracefs's printk_formats, which names the constant strings that records point to. */
void tracepoints_add_strings(Tracepoints *set, Cursor printk_formats);
void tracepoints_report_counts(const Tracepoints *set);

/* NULL if the trace does not describe it. */
static inline Tracepoint *tracepoints_find(const Tracepoints *set, uint64_t id)
{
    return id < set->by_id->len ? set->by_id->pdata[id] : NULL;
}

/* Sets the kind, tid, context and payload of a zeroed event. False if the record makes no event;
 * one that is damaged is counted as malformed. */
bool tracepoint_decode(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record, size_t size,
                       Event *event);

enum { MAX_STACK_DEPTH = 1024 };

typedef struct {
    int32_t tid;
    int32_t tgid; /* only with a user stack */
    uint8_t context;
    uint32_t depth;
    uint64_t addresses[MAX_STACK_DEPTH]; /* innermost first */
} StackRecord;

/* For the two stack roles. */
bool tracepoint_decode_stack(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record,
                             size_t size, StackRecord *stack);
