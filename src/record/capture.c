#include "record/capture.h"

#include "base/intern.h"
#include "base/privilege.h"
#include "base/units.h"
#include "record/collector.h"
#include "record/raw_unwinder.h"
#include "record/request_marks.h"
#include "record/translator.h"

#include <inttypes.h>
#include <malloc.h>

/* With the collector's delays, these keep an event less than a second from its file. */
#define HELD_BACK (250 * MILLISECOND)
#define FLUSH_INTERVAL (400 * MILLISECOND)
/* A wait this long may outlast the reorder buffer, so its stack is fetched before it ends. */
#define OVERDUE_AFTER (50 * MILLISECOND)

enum { FRAMES_PER_STACK = 8, KNOWN_STACK_WEIGHT = 2, NEW_NAME_BYTES = 2 << 20 };
enum { MMAP_THRESHOLD = 128 << 10 };

struct Capture {
    const RecordOptions *options;
    Trace *trace;
    Store *store;
    Probes *probes;
    CpuEvents *cpu_events;
    Collector *collector;
    Sorter *sorter;
    PythonWatch *pythons;
    Resolver *resolver;
    Translator *translator;
    ReorderBuffer *reorder_buffer;
    int64_t start;
    int64_t translated_until, flushed_at;
    int64_t totals_closed_at;                /* 0 unless closed totals wait to be taken */
    size_t rows_carried, name_bytes_carried; /* by the last renewal */
    bool running;
    SlowSaves slow_saves;
};

static void mark_time(Capture *capture, int64_t time)
{
    reorder_buffer_add(capture->reorder_buffer,
                       &(Event){time, NO_TID, .cpu = NO_CPU, .kind = EVENT_OTHER});
}

static bool start_extra(ExtraSource *extra, const RecordOptions *options, Targets targets,
                        GError **error)
{
    if (!options->tlb)
        return true;
    *extra = (ExtraSource){&tlb_source, tlb_source.start(targets.pid, targets.held_program, error)};
    return extra->state;
}

static void discard(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const Event *events,
                    G_GNUC_UNUSED size_t count)
{
}

/* The stacks of the threads found are named here, before a held command has to compete with that.
 */
static bool start_collecting(Capture *capture, ExtraSource extra, GError **error)
{
    g_autoptr(GByteArray) found = probes_scan(capture->probes, SCAN_START, 0, error);
    if (found)
        capture->collector = collector_start(capture->probes, capture->cpu_events, extra, error);
    capture->running = capture->collector;
    if (!capture->running) {
        if (extra.source)
            extra.source->stop(extra.state, (EventSink){discard}, capture->trace);
        return false;
    }
    found = add_user_stacks(found);
    capture->start = capture->translated_until = probes_start_time(capture->probes);
    mark_time(capture, capture->start);
    translate_scan(capture->translator, SCAN_START, found, capture->start);
    return true;
}

Capture *capture_start(const RecordOptions *options, Targets targets, Trace *trace, Host *host,
                       Store *store, GError **error)
{
    /* Left to itself malloc raises this, and then large tables leave holes in the heap. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    g_autoptr(Capture) capture = g_new(Capture, 1);
    *capture = (Capture){options, trace, store, probes_new(options, targets, trace, error)};
    if (capture->probes && options->save_if_slower &&
        g_strcmp0(g_hash_table_lookup(trace->facts, intern_string("request_marks")), "yes") != 0) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--save-if-slower cannot see requests here: that needs Linux 6.3, or a kernel "
                    "that allows fentry programs");
        return NULL;
    }
    ExtraSource extra = {0};
    if (!capture->probes || !start_extra(&extra, options, targets, error))
        return NULL;
    uint32_t frequency =
        options->summary || options->unwind == UNWIND_NONE ? 0 : options->frequency;
    capture->cpu_events = cpu_events_new(capture->probes, frequency, trace);
    if (frequency && capture->cpu_events)
        trace_sample_source(trace, (SampleSource){intern_string("cpu-clock"), true, frequency});
    capture->slow_saves.options = options;
    capture->sorter = sorter_new();
    capture->reorder_buffer = reorder_buffer_new(store_sink(store));
    capture->pythons = probes_watch_pythons(capture->probes);
    capture->resolver = resolver_new(trace, capture->cpu_events, probes_step_table(capture->probes),
                                     capture->pythons);
    capture->translator = translator_new(trace, host, capture->resolver, capture->reorder_buffer,
                                         frequency ? SECOND / frequency : 0);
    if (targets.held_program)
        translator_hold(capture->translator, targets.pid);
    privilege_narrow(PRIVILEGE_RECORD);
    python_watch_start(capture->pythons);
    if (!start_collecting(capture, extra, error))
        return NULL;
    trace->wall_clock_offset = g_get_real_time() * MICROSECOND - probes_now(capture->probes);
    trace->has_wall_clock = true;
    return g_steal_pointer(&capture);
}

void capture_free(Capture *capture)
{
    if (capture->running)
        collector_stop(capture->collector, capture->trace);
    g_clear_pointer(&capture->translator, translator_free);
    g_clear_pointer(&capture->resolver, resolver_free);
    g_clear_pointer(&capture->pythons, python_watch_free);
    g_clear_pointer(&capture->reorder_buffer, reorder_buffer_free);
    g_clear_pointer(&capture->sorter, sorter_free);
    g_clear_pointer(&capture->collector, collector_free);
    g_clear_pointer(&capture->cpu_events, cpu_events_free);
    g_clear_pointer(&capture->probes, probes_free);
    g_free(capture);
}

int capture_fd(const Capture *capture)
{
    return collector_fd(capture->collector);
}

int64_t capture_elapsed(const Capture *capture)
{
    return probes_now(capture->probes) - capture->start;
}

static void take_record(void *data, const RawEvent *raw)
{
    Capture *capture = data;
    if (raw->kind == RAW_REPLY)
        slow_saves_note(&capture->slow_saves, (const RawMark *)raw);
    translate(capture->translator, raw);
}

/* Stops at the batches that came after it began, or a busy system could keep it here for good. */
static void translate_batches(Capture *capture, int64_t until)
{
    for (RawBatch *batch;
         capture->translated_until < until && (batch = collector_take(capture->collector));) {
        capture->translated_until = MAX(capture->translated_until, batch->complete_until);
        sorter_add(capture->sorter, batch, take_record, capture);
    }
}

/* NULL if it fails, which costs only some stacks. */
static GByteArray *scan(const Capture *capture, RawScan kind, int64_t overdue_before)
{
    GByteArray *records = probes_scan(capture->probes, kind, overdue_before, NULL);
    return records ? add_user_stacks(records) : NULL;
}

static void fetch_owed_stacks(Capture *capture, int64_t before)
{
    if (!translator_has_overdue_stacks(capture->translator, before))
        return;
    g_autoptr(GByteArray) records = scan(capture, SCAN_OVERDUE, before);
    if (records)
        translate_scan(capture->translator, SCAN_OVERDUE, records, 0);
}

static void take_totals(Capture *capture, int64_t time)
{
    g_autoptr(GArray) totals = probes_take_totals(capture->probes);
    for (guint i = 0; i < totals->len; i++)
        translate_total(capture->translator, &g_array_index(totals, Total, i), time);
    capture->totals_closed_at = 0;
}

/* Totals are taken once the records of their stacks have been translated. */
static void advance_totals(Capture *capture, bool flushing)
{
    if (capture->totals_closed_at && capture->translated_until > capture->totals_closed_at)
        take_totals(capture, capture->totals_closed_at);
    if (flushing && !capture->totals_closed_at) {
        probes_close_totals(capture->probes);
        capture->totals_closed_at = probes_now(capture->probes);
    }
}

static void report_full_maps(Capture *capture, const GArray *losses)
{
    RawLoss sum = {0};
    for (guint cpu = 0; cpu < losses->len; cpu++) {
        sum.threads += g_array_index(losses, RawLoss, cpu).threads;
        sum.summed_ns += g_array_index(losses, RawLoss, cpu).summed_ns;
    }
    capture->trace->quality.untracked_threads = sum.threads;
    capture->trace->quality.unsummed_ns = sum.summed_ns;
    if (sum.summed_ns)
        trace_set_fact(capture->trace, "unsummed_ns", intern_printf("%llu", sum.summed_ns));
}

static size_t rows_held(const Capture *capture)
{
    const Trace *trace = capture->trace;
    return stack_count(trace->stacks) + resource_count(trace->resources) +
           wait_site_count(trace->resources) +
           KNOWN_STACK_WEIGHT * translator_known_stacks(capture->translator);
}

/* Stacks and names that were seen once would fill the memory of a recording that runs for days.
 * Rather than track their uses, this starts afresh and carries over the few that are still in use.
 */
static void renew_tables(Capture *capture)
{
    fetch_owed_stacks(capture, capture->translated_until);
    resolver_settle_names(capture->resolver);
    reorder_buffer_release(capture->reorder_buffer, MAX_TIME);
    g_autoptr(InternPool) old_names = intern_replace_transient();
    StackTable *old_stacks = store_renew_stacks(capture->store);
    translator_renew(capture->translator, old_stacks, capture->translated_until,
                     (HashFilter){probes_know_stack, capture->probes});
    resolver_forget_stacks(capture->resolver, capture->trace);
    stack_table_free(old_stacks);
    g_clear_pointer(&old_names, intern_pool_free);
    capture->rows_carried = rows_held(capture);
    capture->name_bytes_carried = intern_transient_bytes();
}

static void limit_memory(Capture *capture)
{
    translator_drop_departed(capture->translator);
    resolver_evict(capture->resolver);
    size_t room = (size_t)capture->options->max_stacks * FRAMES_PER_STACK;
    if (rows_held(capture) >= capture->rows_carried + room ||
        intern_transient_bytes() >= capture->name_bytes_carried + NEW_NAME_BYTES)
        renew_tables(capture);
    malloc_trim(0);
}

bool capture_advance(Capture *capture, GError **error)
{
    int64_t now = probes_now(capture->probes);
    translate_batches(capture, now);
    fetch_owed_stacks(capture, capture->translated_until - OVERDUE_AFTER);
    bool flushing = now - capture->flushed_at >= FLUSH_INTERVAL;
    if (capture->options->summary)
        advance_totals(capture, flushing);
    if (flushing) /* so that even an unfinished file shows how long nothing happened */
        mark_time(capture, capture->translated_until);
    reorder_buffer_release(capture->reorder_buffer, capture->options->summary
                                                        ? MAX_TIME
                                                        : capture->translated_until - HELD_BACK);
    if (!flushing)
        return true;
    capture->flushed_at = now;
    limit_memory(capture);
    collector_count_losses(capture->collector, &capture->trace->quality);
    g_autoptr(GArray) losses = probes_losses(capture->probes);
    report_full_maps(capture, losses);
    return store_flush(capture->store, error);
}

bool capture_catch_up(Capture *capture, int64_t elapsed)
{
    if (capture->translated_until < capture->start + elapsed)
        return false;
    fetch_owed_stacks(capture, capture->translated_until);
    resolver_settle_names(capture->resolver);
    mark_time(capture, capture->translated_until);
    reorder_buffer_release(capture->reorder_buffer, MAX_TIME);
    return true;
}

SlowSaves *capture_due_save(Capture *capture)
{
    int64_t due = capture->slow_saves.due;
    bool is_due = due && (!capture->running || capture_catch_up(capture, due - capture->start));
    return is_due ? &capture->slow_saves : NULL;
}

static void finish_totals(Capture *capture, const GByteArray *open_waits, int64_t end)
{
    take_totals(capture, end);
    probes_close_totals(capture->probes);
    take_totals(capture, end);
    if (open_waits)
        translate_scan(capture->translator, SCAN_OPEN, open_waits, end);
}

static void mark_open_connections(Capture *capture, int64_t end)
{
    g_autoptr(GArray) connections = probes_connections(capture->probes);
    for (guint i = 0; i < connections->len; i++) {
        RawMark mark;
        if (mark_open_connection(&g_array_index(connections, RawConnection, i), end, &mark))
            translate(capture->translator, &mark.event);
    }
}

void capture_finish(Capture *capture)
{
    probes_stop(capture->probes);
    int64_t end = probes_now(capture->probes);
    bool summary = capture->options->summary;
    g_autoptr(GByteArray) open_waits = scan(capture, summary ? SCAN_OPEN : SCAN_OVERDUE, end);
    collector_stop(capture->collector, capture->trace);
    capture->running = false;
    translate_batches(capture, MAX_TIME);
    if (summary)
        finish_totals(capture, open_waits, end);
    else if (open_waits)
        translate_scan(capture->translator, SCAN_OVERDUE, open_waits, end);
    g_autoptr(GArray) losses = probes_losses(capture->probes);
    for (guint cpu = 0; cpu < losses->len; cpu++) {
        RawEvent loss = {(uint64_t)end, NO_TID, (uint16_t)cpu, RAW_LOST,
                         .lost = g_array_index(losses, RawLoss, cpu).events};
        if (loss.lost)
            translate(capture->translator, &loss);
    }
    report_full_maps(capture, losses);
    mark_open_connections(capture, end);
    resolver_settle_names(capture->resolver);
    mark_time(capture, end);
    reorder_buffer_release(capture->reorder_buffer, MAX_TIME);
}
