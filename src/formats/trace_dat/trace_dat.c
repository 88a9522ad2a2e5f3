/* trace-cmd's trace.dat, versions 6 and 7. */
#include "formats/read.h"
#include "formats/trace_dat/merge.h"
#include "formats/tracepoint/tracing_data.h"

#include <inttypes.h>

static uint64_t size_in_file(const CpuBuffer *buffer, uint64_t file_size)
{
    return buffer->offset < file_size ? MIN(buffer->size, file_size - buffer->offset) : 0;
}

/* Buffers that overlap would let a small file take any time to read. */
static bool check_buffers(const Container *container, Trace *trace, GError **error)
{
    uint64_t file_size = input_size(container->input);
    uint64_t total = 0;
    for (guint i = 0; i < container->buffers->len; i++) {
        const CpuBuffer *buffer = &g_array_index(container->buffers, CpuBuffer, i);
        total += size_in_file(buffer, file_size);
        if (total > file_size)
            return fail(error, "byte %" PRIu64 ": the data of CPU %u overlaps another's",
                        buffer->offset, buffer->cpu);
        trace->cpus = MAX(trace->cpus, buffer->cpu + 1U);
    }
    return true;
}

/* Instances on different clocks cannot be put in one order, so the fullest buffer's is kept. */
static const char *keep_one_clock(Container *container, Trace *trace)
{
    GArray *buffers = container->buffers;
    CpuBuffer fullest = {.clock = container->clock_name};
    for (guint i = 0; i < buffers->len; i++) {
        if (g_array_index(buffers, CpuBuffer, i).size > fullest.size)
            fullest = g_array_index(buffers, CpuBuffer, i);
    }
    guint kept = 0;
    for (guint i = 0; i < buffers->len; i++) {
        CpuBuffer buffer = g_array_index(buffers, CpuBuffer, i);
        if (clocks_agree(buffer.clock, fullest.clock))
            g_array_index(buffers, CpuBuffer, kept++) = buffer;
        else
            trace_warn(trace,
                       "the instance '%s' is left out: its clock is %s, and the main one's is %s",
                       buffer.instance[0] ? buffer.instance : "top", buffer.clock, fullest.clock);
    }
    trace->quality.partly_read |= kept < buffers->len;
    g_array_set_size(buffers, kept);
    return fullest.clock;
}

static bool read_trace_dat(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                           GError **error)
{
    if (!input_make_seekable(input, error))
        return false;
    g_autoptr(Symbols) symbols = symbols_new(trace, options->kallsyms, options->symfs, error);
    if (!symbols)
        return false;
    g_autoptr(Tracepoints) tracepoints = tracepoints_new(trace, symbols);
    g_autoptr(Container) container = container_read(input, tracepoints, error);
    if (!container || !check_buffers(container, trace, error))
        return false;
    const char *clock = keep_one_clock(container, trace);
    trace->ticks = clock_counts_ticks(clock) && !container->clock.multiplier;
    if (clock[0])
        trace_set_fact(trace, "clock", clock);
    if (container->hints->len)
        sink.take(sink.data, (const Event *)container->hints->data, container->hints->len);
    merge_buffers(container, options, sink);
    tracepoints_report_counts(tracepoints);
    return true;
}

const Format trace_dat_format = {"trace.dat", has_tracing_magic, read_trace_dat};
