/* Turns events into the chunks of a recording. Each chunk defines the strings and stacks that it
 * uses, so any chunk can be dropped or damaged without harm to the others. */
#pragma once

#include "event/trace.h"

typedef struct Encoder Encoder;

/* The events' stacks are those of trace->stacks. */
Encoder *encoder_new(const Trace *trace);
void encoder_free(Encoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Encoder, encoder_free)

void encode_event(Encoder *encoder, const Event *event);
/* What the trace says of itself: session, facts, warnings, devices and sample sources. It comes
 * before the first event, and may be repeated. */
void encode_description(Encoder *encoder);
/* What trace->quality has gained since the last call. It stands among the events of its time, so a
 * flight recorder forgets it with them. */
void encode_quality(Encoder *encoder);
/* Marks the recording as finished. */
void encode_end(Encoder *encoder);

/* Whether the chunk has grown to where it should be taken. */
bool encoder_is_full(const Encoder *encoder);
/* Packs what was encoded since the last call; NULL if nothing was. */
GBytes *encoder_take_chunk(Encoder *encoder);
