#include "present/info.h"

#include "base/units.h"
#include "present/json.h"
#include "present/table.h"

#include <inttypes.h>

static const struct {
    const char *key, *words;
    size_t offset;
} capabilities[] = {
    {"switches", "context switches", offsetof(Capabilities, switches)},
    {"wakeups", "wake-ups", offsetof(Capabilities, wakeups)},
    {"wakers", "wakers", offsetof(Capabilities, wakers)},
    {"irq_context", "interrupt flags", offsetof(Capabilities, irq_context)},
    {"irq_events", "interrupts", offsetof(Capabilities, irq_events)},
    {"timer_events", "timers", offsetof(Capabilities, timer_events)},
    {"forks", "forks", offsetof(Capabilities, forks)},
    {"block_io", "block requests", offsetof(Capabilities, block_io)},
    {"iowait", "I/O waits", offsetof(Capabilities, iowait)},
    {"kvm", "KVM events", offsetof(Capabilities, kvm)},
    {"kvm_exits", "KVM exits", offsetof(Capabilities, kvm_exits)},
    {"samples", "CPU samples", offsetof(Capabilities, samples)},
    {"stacks", "stacks", offsetof(Capabilities, stacks)},
    {"tlb", "TLB flushes", offsetof(Capabilities, tlb)},
};

static bool has_capability(const Model *model, size_t index)
{
    Capabilities all = model_capabilities(model);
    return *(const bool *)((const char *)&all + capabilities[index].offset);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int most_frequent_first(const void *a, const void *b, void *trace)
{
    uint64_t left = trace_event_count(trace, a);
    uint64_t right = trace_event_count(trace, b);
    return left != right ? (left < right) - (left > right) : strcmp(a, b);
}

static GList *event_names(Trace *trace)
{
    return g_list_sort_with_data(g_hash_table_get_keys(trace->event_counts), most_frequent_first,
                                 trace);
}

static bool is_timed(const Trace *trace)
{
    return !trace->untimed && !trace->ticks;
}

static uint32_t count_threads(const Model *model)
{
    uint32_t count = 0;
    for (ThreadId id = 0; id < model_thread_count(model); id++)
        count += model_thread(model, id)->observed;
    return count;
}

/* ISO 8601, or NULL. */
static char *wall_clock_start(const Model *model)
{
    const Trace *trace = model_trace(model);
    int64_t seconds =
        model_span(model).start / SECOND + trace->wall_clock_offset / SECOND +
        (model_span(model).start % SECOND + trace->wall_clock_offset % SECOND) / SECOND;
    g_autoptr(GDateTime) time =
        trace->has_wall_clock ? g_date_time_new_from_unix_utc(seconds) : NULL;
    return time ? g_date_time_format_iso8601(time) : NULL;
}

static void add_fact(Table *table, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    table_cell(table, STYLE_BOLD, "%s", name);
    table_cell(table, STYLE_PLAIN, "%s", value);
}

static void add_count(Table *table, const char *name, uint64_t count)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, count);
    add_fact(table, name, count ? text : NULL);
}

static void add_quality(Table *table, const Quality *quality)
{
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        const QualityCounter *counter = &quality_counters[i];
        g_autofree char *name = g_strdelimit(g_strdup(counter->name), "_", ' ');
        uint64_t count = quality_count(quality, counter);
        if (quality_is_yes_or_no(counter))
            add_fact(table, name, count ? "yes" : NULL);
        else
            add_count(table, name, count);
    }
}

static void add_capabilities(Table *table, const Model *model, const char *name, bool present)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
        if (has_capability(model, i) == present)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", capabilities[i].words);
    }
    add_fact(table, name, list->str);
}

static void write_event_counts(FILE *out, Trace *trace)
{
    g_autoptr(Table) table = table_new("rl");
    g_autoptr(GList) names = event_names(trace);
    for (const GList *name = names; name; name = name->next) {
        table_cell(table, STYLE_PLAIN, "%" PRIu64, trace_event_count(trace, name->data));
        table_cell(table, STYLE_PLAIN, "%s", (const char *)name->data);
    }
    fputs(names ? "\n" : "", out);
    table_print(table, out, 2);
}

void write_info_text(FILE *out, const Model *model, IoBytes io)
{
    Trace *trace = model_trace(model);
    Span span = model_span(model);
    g_autoptr(Table) table = table_new("ll");
    g_autofree char *started = wall_clock_start(model);
    add_fact(table, "format", trace->format);
    add_fact(table, "host", trace->host);
    add_fact(table, "kernel", trace->kernel);
    add_fact(table, "command", trace->command);
    add_fact(table, "started", started);
    add_fact(table, "duration",
             is_timed(trace) ? format_duration(span.end - span.start).text : "unknown");
    add_count(table, "CPUs", trace->cpus);
    add_count(table, "threads", count_threads(model));
    add_count(table, "samples", MAX(trace->samples, 0));
    if (model_capabilities(model).block_io) {
        add_fact(table, "disk read", format_bytes(io.read_bytes).text);
        add_fact(table, "disk written", format_bytes(io.write_bytes).text);
    }
    add_quality(table, &trace->quality);
    add_capabilities(table, model, "shows", true);
    add_capabilities(table, model, "lacks", false);
    g_autoptr(GList) facts = g_list_sort(g_hash_table_get_keys(trace->facts), by_name);
    for (const GList *name = facts; name; name = name->next)
        add_fact(table, name->data, g_hash_table_lookup(trace->facts, name->data));
    table_print(table, out, 0);
    write_event_counts(out, trace);
}

static json_t *events_json(Trace *trace)
{
    json_t *events = json_object();
    g_autoptr(GList) names = event_names(trace);
    for (const GList *name = names; name; name = name->next)
        json_object_set_new(events, printable(name->data),
                            json_integer((json_int_t)trace_event_count(trace, name->data)));
    return events;
}

static json_t *facts_json(const Trace *trace)
{
    json_t *facts = json_object();
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(trace->facts), by_name);
    for (const GList *name = names; name; name = name->next)
        json_object_set_new(facts, printable(name->data),
                            json_text(g_hash_table_lookup(trace->facts, name->data)));
    return facts;
}

void write_info_json(FILE *out, const Model *model, IoBytes io)
{
    Trace *trace = model_trace(model);
    Span span = model_span(model);
    bool has_io = model_capabilities(model).block_io;
    g_autofree char *started = wall_clock_start(model);
    json_t *can = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++)
        json_object_set_new(can, capabilities[i].key, json_boolean(has_capability(model, i)));

    json_t *document = json_document();
    json_object_set_new(document, "format", json_text(trace->format));
    json_object_set_new(document, "host", json_text(trace->host));
    json_object_set_new(document, "kernel", json_text(trace->kernel));
    json_object_set_new(document, "command", json_text(trace->command));
    json_object_set_new(document, "started", json_text(started));
    json_object_set_new(document, "cpus", json_integer_or_null(trace->cpus, trace->cpus));
    json_object_set_new(document, "start_ns", json_integer_or_null(is_timed(trace), span.start));
    json_object_set_new(document, "duration_ns",
                        json_integer_or_null(is_timed(trace), span.end - span.start));
    json_object_set_new(document, "threads", json_integer(count_threads(model)));
    json_object_set_new(document, "events", events_json(trace));
    json_object_set_new(document, "samples",
                        json_integer(trace->samples >= 0
                                         ? trace->samples
                                         : (json_int_t)model_event_count(model, EVENT_SAMPLE)));
    json_object_set_new(document, "quality", json_quality(trace));
    json_object_set_new(document, "capabilities", can);
    json_object_set_new(
        document, "io",
        json_pack("{so so}", "read_bytes", json_integer_or_null(has_io, (int64_t)io.read_bytes),
                  "write_bytes", json_integer_or_null(has_io, (int64_t)io.write_bytes)));
    json_object_set_new(document, "facts", facts_json(trace));
    json_print(out, document);
}
