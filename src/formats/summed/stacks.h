/* Stacks that a tool has already summed: each is a list of frames and a weight, with no time.
 *
 * They pass through the model like any trace. The outermost frame stands for a thread, a stack that
 * ends in the scheduler is a total of waits, and any other is one heavy sample. */
#pragma once

#include "formats/read.h"
#include "formats/text/lines.h"

typedef struct {
    Trace *trace;
    EventSink sink;
    int64_t unit_ns;
    GHashTable *tids; /* by the outermost frame's name */
    GArray *frames;   /* of the stack in hand, outermost first */
    GArray *sums;     /* the stacks so far */
    int32_t pid;      /* of that stack, or 0 */
    uint64_t count;
    bool rounded;
    bool all_waits; /* the file says so */
} SummedStacks;

/* "500", or "0.25". */
bool parse_weight(Text text, double *weight);
void add_frame(SummedStacks *stacks, Text name, bool kernel);
/* Takes `frames` as one stack, and empties it. */
void add_stack(SummedStacks *stacks, double weight);

/* Hands each line, without its trailing blanks, to `take_line`, which is false for a malformed
 * one. `unit` names the weights, unless the options say how long one is. */
typedef bool TakeLine(SummedStacks *stacks, void *parser, Text line);
bool read_summed_stacks(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                        TakeLine *take_line, void *parser, const char *unit, GError **error);
