/* From a chunk of ftrace text to a batch of events and notes. */
#pragma once

#include "formats/text/batch.h"

typedef struct {
    bool ticks;
    bool converted; /* from another format, which had no flags */
    bool stacks;    /* keep every event, since a stack belongs to whichever came before it */
} FtraceDialect;

typedef enum {
    NOTE_CPU_COUNT,    /* .number */
    NOTE_OVERRUN,      /* .number of events overwritten; 0 if not given */
    NOTE_FIRST_ON_CPU, /* the next event is the chunk's first of its CPU */
    NOTE_INSTANCE,     /* .instance, from the next event on; each chunk starts at the top level */
    NOTE_KERNEL_STACK, /* .chain, of the task `.tid` on `.cpu` */
    NOTE_USER_STACK,
} FtraceNoteKind;

typedef struct {
    size_t position; /* the number of events before it */
    FtraceNoteKind kind;
    int32_t tid;
    uint16_t cpu;
    union {
        uint64_t number;
        const char *instance; /* interned; NULL for the top level */
        Chain *chain;
    };
} FtraceNote;

/* The time of an EVENT_LOST whose marker has no line after it in the chunk. */
enum { TIME_NOT_SEEN = -1 };

void ftrace_decode(const void *dialect, Lines *lines, Batch *batch);

/* For decode.c, from the files beside it. */

/* Reads a header, a comment or a loss marker; false if the line is none of these. */
bool decode_remark(Text line, Batch *batch);
bool is_loss_marker(Text line);

bool is_stack_line(Text line);
bool parse_kernel_frame(Text line, Frame *frame);
bool parse_user_frame(Text line, Frame *frame);

static inline void add_note(Batch *batch, FtraceNote note)
{
    note.position = batch->count;
    g_array_append_val(batch->notes, note);
}
