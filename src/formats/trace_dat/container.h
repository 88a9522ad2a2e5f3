/* What a trace.dat holds besides its events, and where those lie. See trace-cmd.dat(5). */
#pragma once

#include "formats/input.h"
#include "formats/trace_dat/clock.h"
#include "formats/trace_dat/codec.h"
#include "formats/tracepoint/tracepoint.h"

/* One CPU's ring buffer in one instance. */
typedef struct {
    uint64_t offset, size;
    const char *instance, *clock; /* interned; the top instance's name is empty */
    uint32_t page_size;
    uint16_t cpu;
    Codec codec;
} CpuBuffer;

typedef struct {
    Input *input;
    Tracepoints *tracepoints;
    bool big_endian;
    uint32_t page_size;
    const char *clock_name; /* of the top instance */
    Clock clock;
    GArray *buffers; /* CpuBuffer */
    GArray *hints;   /* EVENT_THREAD_INFO, from the saved command lines */
} Container;

/* Also fills in the tracepoints, and what the file says of their trace and symbols. */
Container *container_read(Input *input, Tracepoints *tracepoints, GError **error);
void container_free(Container *container);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Container, container_free)
