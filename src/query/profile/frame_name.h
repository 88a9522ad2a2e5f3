/* How a frame is named in a profile. */
#pragma once

#include "event/stack.h"

/* Interned. A function loses its parameters. A frame with no symbol is "module+0x1a2b" or, without
 * `offsets`, "[module]". */
const char *frame_name(const Frame *frame, bool offsets);
/* Whether it is the tracer's own, as the innermost frames of a tracepoint's stack are. */
bool frame_is_tracer(const Frame *frame);
