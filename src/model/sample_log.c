#include "model/sample_log.h"

#include "base/search.h"

struct SampleLog {
    GArray *threads; /* a GArray of CpuSample, or NULL */
    uint32_t source;
};

static void take_sample(void *data, const ResolvedEvent *sample)
{
    SampleLog *log = data;
    const Event *event = sample->event;
    if (sample->current == NO_THREAD || !event->stack || event->tid == 0)
        return;
    if (log->threads->len == 0)
        log->source = event->sample.source;
    if (event->sample.source != log->source)
        return;
    if (sample->current >= log->threads->len)
        g_array_set_size(log->threads, sample->current + 1);
    GArray **samples = &g_array_index(log->threads, GArray *, sample->current);
    if (!*samples)
        *samples = g_array_new(false, false, sizeof(CpuSample));
    g_array_append_val(*samples, ((CpuSample){sample->time, event->stack, event->site}));
}

static void clear_samples(void *samples)
{
    g_clear_pointer((GArray **)samples, g_array_unref);
}

SampleLog *sample_log_new(Model *model)
{
    SampleLog *log = g_new0(SampleLog, 1);
    log->threads = g_array_new(false, true, sizeof(GArray *));
    g_array_set_clear_func(log->threads, clear_samples);
    model_observe(
        model,
        (Observer){.event = take_sample, .event_kinds = EVENT_BIT(EVENT_SAMPLE), .data = log});
    return log;
}

void sample_log_free(SampleLog *log)
{
    g_array_unref(log->threads);
    g_free(log);
}

const CpuSample *samples_within(const SampleLog *log, ThreadId thread, Span span, uint32_t *count)
{
    const GArray *all =
        thread < log->threads->len ? g_array_index(log->threads, GArray *, thread) : NULL;
    *count = 0;
    if (!all)
        return NULL;
    const CpuSample *samples = (const CpuSample *)all->data;
    uint32_t first = PARTITION_POINT(i, all->len, samples[i].time < span.start);
    *count =
        PARTITION_POINT_NEAR(i, all->len, first, i < first || samples[i].time < span.end) - first;
    return samples + first;
}
