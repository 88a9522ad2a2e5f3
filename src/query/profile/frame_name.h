/* How a frame is named in a profile. */
#pragma once

#include "event/stack.h"

/* Interned. A function loses its parameters. A frame with no symbol is "module+0x1a2b" or, without
 * `offsets`, "[module]". */
const char *frame_name(const Frame *frame, bool offsets);
/* "name (file.c:12)", or as frame_name() where the source is not known. */
const char *frame_name_with_line(const Frame *frame, bool offsets);
/* Whether it is the tracer's own, as the innermost frames of a tracepoint's stack are. */
bool frame_is_tracer(const Frame *frame);
