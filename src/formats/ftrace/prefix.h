/* The columns before an ftrace line's event name, in every layout of the kernel and of trace-cmd:
 *
 *     [INSTANCE: ]TASK-PID [(TGID)] [CPU] [FLAGS] TIME: */
#pragma once

#include "formats/text/text.h"

typedef struct {
    Text instance;     /* the buffer instance or file; empty for the top level */
    Text task;         /* without its padding */
    size_t task_width; /* that it is padded to */
    int32_t tid, tgid;
    uint16_t cpu;
    Context context;
    bool blank_flags; /* "....", which converters write for flags that they do not have */
    bool ticks;
    int64_t time;
    const char *fraction; /* what follows the time's decimal point; NULL if it has none */
    Text rest;            /* after the time's colon */
} Prefix;

bool parse_prefix(Text line, Prefix *prefix);
bool has_prefix(Text line);

/* Switches and wake-ups, which the kernel records with interrupts off. */
static inline bool holds_scheduler_lock(EventKind kind)
{
    return kind >= EVENT_SWITCH && kind <= EVENT_WAKEUP_NEW;
}

/* Blank flags on such an event cannot be the kernel's own. */
static inline Context prefix_context(const Prefix *prefix, bool scheduler_locked)
{
    return prefix->blank_flags && scheduler_locked ? CONTEXT_UNKNOWN : prefix->context;
}
