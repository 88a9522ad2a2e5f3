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
