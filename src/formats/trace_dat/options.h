/* The options and saved command lines of a trace.dat, which both versions write alike. */
#pragma once

#include "formats/trace_dat/container.h"

typedef enum {
    OPTION_DONE = 0,
    OPTION_DATE = 1,
    OPTION_CPU_STATS = 2,
    OPTION_BUFFER = 3,
    OPTION_TRACE_CLOCK = 4,
    OPTION_UNAME = 5,
    OPTION_OFFSET = 7,
    OPTION_CPU_COUNT = 8,
    OPTION_PROCESS_MAPS = 10,
    OPTION_TRACE_ID = 11,
    OPTION_TIME_SHIFT = 12,
    OPTION_GUEST = 13,
    OPTION_TSC2NSEC = 14,
    OPTION_HEADER_INFO = 16,
    OPTION_FTRACE_EVENTS = 17,
    OPTION_EVENT_FORMATS = 18,
    OPTION_KALLSYMS = 19,
    OPTION_PRINTK = 20,
    OPTION_CMDLINES = 21,
    OPTION_BUFFER_TEXT = 22,
} OptionId;

/* Takes the options that point nowhere else, and ignores the rest. */
void apply_option(Container *container, OptionId id, Cursor option);
void read_command_lines(Container *container, Cursor *cursor);
/* Interned: the clock in brackets in the text of tracefs's trace_clock, or else `otherwise`. */
const char *selected_clock(Cursor trace_clock, const char *otherwise);
