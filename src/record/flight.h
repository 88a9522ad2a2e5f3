/* A flight recorder: the chunks of the last so many seconds, in bounded memory. */
#pragma once

#include "formats/recording/encoder.h"

typedef struct Flight Flight;

Flight *flight_new(Trace *trace, int64_t span);
void flight_free(Flight *flight);

/* Tell it of each event as that is encoded. */
void flight_note(Flight *flight, const Event *event);
/* Takes the chunk of the events noted since the last, and drops what has become too old. */
void flight_add_chunk(Flight *flight, GBytes *chunk);
/* Copies the stacks that it still needs from `old` to trace->stacks, which has replaced it. */
void flight_move_stacks(Flight *flight, const StackTable *old);
/* The same for trace->resources, and for the transient strings that it keeps. */
void flight_move_sites(Flight *flight, const ResourceTable *old);
/* The chunks (GBytes) to save: how the threads stood at the start, and all that came after. */
GPtrArray *flight_chunks(const Flight *flight);
/* From the start of those to the last event. */
int64_t flight_duration(const Flight *flight);
