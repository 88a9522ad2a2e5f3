/* What one chunk of text decodes to. It does not point into the text. */
#pragma once

#include "formats/text/chains.h"
#include "formats/text/event_types.h"
#include "formats/text/lines.h"

typedef struct {
    Event *events;
    size_t count, capacity;
    GArray *notes; /* what the format's ordered stage must know besides */

    bool
        in_preamble; /* nothing of the trace has come yet, so stray lines are a prompt or a title */
    size_t lines;
    size_t malformed, first_malformed; /* lines are numbered from 1 in each batch */
    size_t overlong;                   /* a line past the limit, or 0 */
    bool unterminated;                 /* the input's last line has no newline */
    bool cut_off;                      /* and it makes no sense */

    /* These last from chunk to chunk. */
    EventTypes types;
    Chains *chains;
} Batch;

Batch *batch_new(size_t note_size);
/* Adds its counts of events to the trace's. */
void batch_finish(Batch *batch, Trace *trace);
void batch_start(Batch *batch, const Lines *lines, bool first);

void batch_grow(Batch *batch);

HOT void batch_reserve(Batch *batch, size_t more)
{
    while (G_UNLIKELY(batch->count + more > batch->capacity))
        batch_grow(batch);
}

/* Room for one more event, which `batch->count++` keeps. */
HOT Event *batch_next(Batch *batch)
{
    batch_reserve(batch, 1);
    return &batch->events[batch->count];
}

static inline void batch_add(Batch *batch, const Event *event)
{
    *batch_next(batch) = *event;
    batch->count++;
}

/* Counts the line last taken as malformed. */
void batch_reject(Batch *batch, const Lines *lines);

/* A newline in a name breaks a line in two. These three put the pieces together. */

/* Decodes a payload that made no sense alone, along with the lines after it, and takes those. */
bool decode_broken_payload(const EventType *type, Text payload, Lines *lines,
                           RecordTest starts_record, Event *event);
/* Whether the line last taken is the rest of a name, in a payload that was not decoded. */
bool continues_name(const Lines *lines);
/* Whether the lines from the one last taken, up to the next that `starts_record`, are short enough
 * to be the start of that one's task name. If so it is taken, and `joined` covers them all; the
 * result is how many bytes of name they hold, or else 0. */
size_t take_broken_record(Lines *lines, RecordTest starts_record, Text *joined);
