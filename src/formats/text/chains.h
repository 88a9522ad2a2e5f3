/* Call chains, parsed once for each distinct text: a trace repeats the same few all the time. */
#pragma once

#include "event/stack.h"
#include "formats/text/text.h"

enum { MAX_CHAIN_DEPTH = 4096 };

typedef struct Chain Chain;
typedef struct Chains Chains;

/* False for a line that is not a frame. */
typedef bool (*FrameParser)(Text line, Frame *frame);

Chains *chains_new(void);
void chains_free(Chains *chains);
/* Frees every Chain, if there are too many to keep. */
void chains_limit(Chains *chains);

/* `text` is a frame on each line, the innermost first. */
Chain *chains_find(Chains *chains, Text text, FrameParser parse);
/* The chain on top of `caller`. Only for the ordered stage, which alone gives ids. */
StackId chain_stack(Chain *chain, StackTable *table, StackId caller);
