#include "formats/read.h"

#include "formats/wild_times.h"

/* Formats with a magic number come first. */
static const Format *const formats[] = {
    &recording_format, &trace_dat_format,   &perf_data_format,
    &perfetto_format,  &perf_script_format, &ftrace_text_format,
};

static const Format *recognise(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (formats[i]->recognises(head, size))
            return formats[i];
    }
    return NULL;
}

bool read_trace(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                GError **error)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    const Format *format = size ? recognise(head, size) : NULL;
    if (!format && input_damage(input))
        return fail(error, "cannot decompress it: %s", input_damage(input));
    if (size == 0)
        return fail(error, "it is empty, so it is not a trace");
    if (!format)
        return fail(
            error,
            "not a trace: expected ftrace or trace-cmd text, trace.dat, perf.data, Perfetto, "
            "perf script text or a whywait recording");
    trace->format = format->name;
    g_autoptr(WildTimes) filter = wild_times_new(trace, sink);
    bool ok = format->read(input, options, trace, wild_times_sink(filter), error);
    if (!input_finish(input, ok, error))
        return false;
    wild_times_finish(filter);
    if (input_damage(input)) {
        trace->quality.truncated = true;
        trace_warn(trace, "the compressed data is cut off or damaged (%s); using what was readable",
                   input_damage(input));
    }
    return true;
}
