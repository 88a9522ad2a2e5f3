#include "event/trace.h"

#include "base/intern.h"

enum { MAX_WARNINGS = 20, MINOR_BITS = 20 };

Trace *trace_new(void)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .event_counts = g_hash_table_new(NULL, NULL),
        .samples = -1,
        .sample_sources = g_array_new(false, false, sizeof(SampleSource)),
        .stacks = stack_table_new(),
        .resources = resource_table_new(),
        .device_names = g_hash_table_new(NULL, NULL),
        .guests = g_array_new(false, false, sizeof(Guest)),
        .root_tid = NO_TID,
        .facts = g_hash_table_new(g_str_hash, g_str_equal),
    };
    return trace;
}

void trace_free(Trace *trace)
{
    g_ptr_array_unref(trace->warnings);
    g_hash_table_unref(trace->event_counts);
    g_array_unref(trace->sample_sources);
    stack_table_free(trace->stacks);
    resource_table_free(trace->resources);
    g_hash_table_unref(trace->device_names);
    g_hash_table_unref(trace->facts);
    for (guint i = 0; i < trace->guests->len; i++)
        g_array_unref(g_array_index(trace->guests, Guest, i).vcpu_tids);
    g_array_unref(trace->guests);
    g_free(trace);
}

void trace_warn(Trace *trace, const char *format, ...)
{
    if (trace->warnings->len >= MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(trace->warnings, warning, g_str_equal, NULL))
        g_ptr_array_add(trace->warnings, g_steal_pointer(&warning));
}

void trace_warn_of_quality(Trace *trace)
{
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        const QualityCounter *counter = &quality_counters[i];
        if (!counter->advice || !quality_count(&trace->quality, counter))
            continue;
        g_autofree char *statement = quality_statement(&trace->quality, counter);
        trace_warn(trace, "%s: %s", statement, counter->advice);
    }
}

void trace_set_fact(Trace *trace, const char *name, const char *text)
{
    g_hash_table_insert(trace->facts, (char *)intern_string(name), (char *)intern_string(text));
}

void trace_count_events(Trace *trace, const char *name, uint64_t count)
{
    count += GPOINTER_TO_SIZE(g_hash_table_lookup(trace->event_counts, name));
    if (count)
        g_hash_table_insert(trace->event_counts, (char *)name, GSIZE_TO_POINTER(count));
}

uint64_t trace_event_count(const Trace *trace, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(trace->event_counts, intern_string(name)));
}

uint32_t trace_sample_source(Trace *trace, SampleSource source)
{
    GArray *sources = trace->sample_sources;
    for (uint32_t i = 0; i < sources->len; i++) {
        if (g_array_index(sources, SampleSource, i).name == source.name)
            return i;
    }
    g_array_append_val(sources, source);
    return sources->len - 1;
}

const Guest *trace_guest_of(const Trace *trace, int32_t id)
{
    guint nth = (guint)MAX(id, 0) / GUEST_TID_BASE;
    return nth && nth <= trace->guests->len ? &g_array_index(trace->guests, Guest, nth - 1) : NULL;
}

uint32_t trace_machine_cpus(const Trace *trace, int32_t tid)
{
    if (!trace->guests->len)
        return trace->cpus;
    uint32_t of_host = g_array_index(trace->guests, Guest, 0).first_cpu;
    const Guest *guest = trace_guest_of(trace, tid);
    return guest ? guest->vcpu_tids->len : of_host;
}

const char *name_in_guest(const Guest *guest, const char *name)
{
    return guest ? intern_printf("%s in %s", name, guest->vm) : name;
}

const char *trace_device_name(const Trace *trace, uint32_t device)
{
    const char *name = g_hash_table_lookup(trace->device_names, GUINT_TO_POINTER(device));
    uint32_t major = device >> MINOR_BITS;
    uint32_t minor = device & ((1U << MINOR_BITS) - 1);
    if (name && major == GUEST_DISK_MAJOR)
        return name;
    return name ? intern_printf("%s (%u:%u)", name, major, minor)
                : intern_printf("%u:%u", major, minor);
}
