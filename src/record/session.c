#include "record/session.h"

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

struct Session {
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

static void mark_time(Session *session, int64_t time)
{
    reorder_buffer_add(session->reorder_buffer,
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
static bool start_collecting(Session *session, ExtraSource extra, GError **error)
{
    g_autoptr(GByteArray) found = probes_scan(session->probes, SCAN_START, 0, error);
    if (found)
        session->collector = collector_start(session->probes, session->cpu_events, extra, error);
    session->running = session->collector;
    if (!session->running) {
        if (extra.source)
            extra.source->stop(extra.state, (EventSink){discard}, session->trace);
        return false;
    }
    found = add_user_stacks(found);
    session->start = session->translated_until = probes_start_time(session->probes);
    mark_time(session, session->start);
    translate_scan(session->translator, SCAN_START, found, session->start);
    return true;
}

Session *session_start(const RecordOptions *options, Targets targets, Trace *trace, Host *host,
                       Store *store, GError **error)
{
    /* Left to itself malloc raises this, and then large tables leave holes in the heap. */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    g_autoptr(Session) session = g_new(Session, 1);
    *session = (Session){options, trace, store, probes_new(options, targets, trace, error)};
    if (session->probes && options->save_if_slower &&
        g_strcmp0(g_hash_table_lookup(trace->facts, intern_string("request_marks")), "yes") != 0) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--save-if-slower cannot see requests here: that needs Linux 6.3, or a kernel "
                    "that allows fentry programs");
        return NULL;
    }
    ExtraSource extra = {0};
    if (!session->probes || !start_extra(&extra, options, targets, error))
        return NULL;
    uint32_t frequency =
        options->summary || options->unwind == UNWIND_NONE ? 0 : options->frequency;
    session->cpu_events = cpu_events_new(session->probes, frequency, trace);
    if (frequency && session->cpu_events)
        trace_sample_source(trace, (SampleSource){intern_string("cpu-clock"), true, frequency});
    session->slow_saves.options = options;
    session->sorter = sorter_new();
    session->reorder_buffer = reorder_buffer_new(store_sink(store));
    session->pythons = probes_watch_pythons(session->probes);
    session->resolver = resolver_new(trace, session->cpu_events, probes_step_table(session->probes),
                                     session->pythons);
    session->translator = translator_new(trace, host, session->resolver, session->reorder_buffer,
                                         frequency ? SECOND / frequency : 0);
    if (targets.held_program)
        translator_hold(session->translator, targets.pid);
    privilege_narrow(PRIVILEGE_RECORD);
    python_watch_start(session->pythons);
    if (!start_collecting(session, extra, error))
        return NULL;
    trace->wall_clock_offset = g_get_real_time() * MICROSECOND - probes_now(session->probes);
    trace->has_wall_clock = true;
    return g_steal_pointer(&session);
}

void session_free(Session *session)
{
    if (session->running)
        collector_stop(session->collector, session->trace);
    g_clear_pointer(&session->translator, translator_free);
    g_clear_pointer(&session->resolver, resolver_free);
    g_clear_pointer(&session->pythons, python_watch_free);
    g_clear_pointer(&session->reorder_buffer, reorder_buffer_free);
    g_clear_pointer(&session->sorter, sorter_free);
    g_clear_pointer(&session->collector, collector_free);
    g_clear_pointer(&session->cpu_events, cpu_events_free);
    g_clear_pointer(&session->probes, probes_free);
    g_free(session);
}

int session_fd(const Session *session)
{
    return collector_fd(session->collector);
}

int64_t session_elapsed(const Session *session)
{
    return probes_now(session->probes) - session->start;
}

static void take_record(void *data, const RawEvent *raw)
{
    Session *session = data;
    if (raw->kind == RAW_REPLY)
        slow_saves_note(&session->slow_saves, (const RawMark *)raw);
    translate(session->translator, raw);
}

/* Stops at the batches that came after it began, or a busy system could keep it here for good. */
static void translate_batches(Session *session, int64_t until)
{
    for (RawBatch *batch;
         session->translated_until < until && (batch = collector_take(session->collector));) {
        session->translated_until = MAX(session->translated_until, batch->complete_until);
        sorter_add(session->sorter, batch, take_record, session);
    }
}

/* NULL if it fails, which costs only some stacks. */
static GByteArray *scan(const Session *session, RawScan kind, int64_t overdue_before)
{
    GByteArray *records = probes_scan(session->probes, kind, overdue_before, NULL);
    return records ? add_user_stacks(records) : NULL;
}

static void fetch_owed_stacks(Session *session, int64_t before)
{
    if (!translator_has_overdue_stacks(session->translator, before))
        return;
    g_autoptr(GByteArray) records = scan(session, SCAN_OVERDUE, before);
    if (records)
        translate_scan(session->translator, SCAN_OVERDUE, records, 0);
}

static void take_totals(Session *session, int64_t time)
{
    g_autoptr(GArray) totals = probes_take_totals(session->probes);
    for (guint i = 0; i < totals->len; i++)
        translate_total(session->translator, &g_array_index(totals, Total, i), time);
    session->totals_closed_at = 0;
}

/* Totals are taken once the records of their stacks have been translated. */
static void advance_totals(Session *session, bool flushing)
{
    if (session->totals_closed_at && session->translated_until > session->totals_closed_at)
        take_totals(session, session->totals_closed_at);
    if (flushing && !session->totals_closed_at) {
        probes_close_totals(session->probes);
        session->totals_closed_at = probes_now(session->probes);
    }
}

static void report_full_maps(Session *session, const GArray *losses)
{
    RawLoss sum = {0};
    for (guint cpu = 0; cpu < losses->len; cpu++) {
        sum.threads += g_array_index(losses, RawLoss, cpu).threads;
        sum.summed_ns += g_array_index(losses, RawLoss, cpu).summed_ns;
    }
    session->trace->quality.untracked_threads = sum.threads;
    session->trace->quality.unsummed_ns = sum.summed_ns;
    if (sum.summed_ns)
        g_hash_table_insert(session->trace->facts, (char *)intern_string("unsummed_ns"),
                            (char *)intern_printf("%llu", sum.summed_ns));
}

static size_t rows_held(const Session *session)
{
    const Trace *trace = session->trace;
    return stack_count(trace->stacks) + resource_count(trace->resources) +
           wait_site_count(trace->resources) +
           KNOWN_STACK_WEIGHT * translator_known_stacks(session->translator);
}

/* Stacks and names that were seen once would fill the memory of a recording that runs for days.
 * Rather than track their uses, this starts afresh and carries over the few that are still in use.
 */
static void renew_tables(Session *session)
{
    fetch_owed_stacks(session, session->translated_until);
    resolver_settle_names(session->resolver);
    reorder_buffer_release(session->reorder_buffer, MAX_TIME);
    g_autoptr(InternPool) old_names = intern_replace_transient();
    StackTable *old_stacks = store_renew_stacks(session->store);
    translator_renew(session->translator, old_stacks, session->translated_until,
                     (HashFilter){probes_know_stack, session->probes});
    resolver_forget_stacks(session->resolver, session->trace);
    stack_table_free(old_stacks);
    g_clear_pointer(&old_names, intern_pool_free);
    session->rows_carried = rows_held(session);
    session->name_bytes_carried = intern_transient_bytes();
}

static void limit_memory(Session *session)
{
    translator_drop_departed(session->translator);
    resolver_evict(session->resolver);
    size_t room = (size_t)session->options->max_stacks * FRAMES_PER_STACK;
    if (rows_held(session) >= session->rows_carried + room ||
        intern_transient_bytes() >= session->name_bytes_carried + NEW_NAME_BYTES)
        renew_tables(session);
    malloc_trim(0);
}

bool session_advance(Session *session, GError **error)
{
    int64_t now = probes_now(session->probes);
    translate_batches(session, now);
    fetch_owed_stacks(session, session->translated_until - OVERDUE_AFTER);
    bool flushing = now - session->flushed_at >= FLUSH_INTERVAL;
    if (session->options->summary)
        advance_totals(session, flushing);
    if (flushing) /* so that even an unfinished file shows how long nothing happened */
        mark_time(session, session->translated_until);
    reorder_buffer_release(session->reorder_buffer, session->options->summary
                                                        ? MAX_TIME
                                                        : session->translated_until - HELD_BACK);
    if (!flushing)
        return true;
    session->flushed_at = now;
    limit_memory(session);
    collector_count_losses(session->collector, &session->trace->quality);
    g_autoptr(GArray) losses = probes_losses(session->probes);
    report_full_maps(session, losses);
    return store_flush(session->store, error);
}

bool session_catch_up(Session *session, int64_t elapsed)
{
    if (session->translated_until < session->start + elapsed)
        return false;
    fetch_owed_stacks(session, session->translated_until);
    resolver_settle_names(session->resolver);
    mark_time(session, session->translated_until);
    reorder_buffer_release(session->reorder_buffer, MAX_TIME);
    return true;
}

SlowSaves *session_due_save(Session *session)
{
    int64_t due = session->slow_saves.due;
    bool is_due = due && (!session->running || session_catch_up(session, due - session->start));
    return is_due ? &session->slow_saves : NULL;
}

static void finish_totals(Session *session, const GByteArray *open_waits, int64_t end)
{
    take_totals(session, end);
    probes_close_totals(session->probes);
    take_totals(session, end);
    if (open_waits)
        translate_scan(session->translator, SCAN_OPEN, open_waits, end);
}

static void mark_open_connections(Session *session, int64_t end)
{
    g_autoptr(GArray) connections = probes_connections(session->probes);
    for (guint i = 0; i < connections->len; i++) {
        RawMark mark;
        if (mark_open_connection(&g_array_index(connections, RawConnection, i), end, &mark))
            translate(session->translator, &mark.event);
    }
}

void session_finish(Session *session)
{
    probes_stop(session->probes);
    int64_t end = probes_now(session->probes);
    bool summary = session->options->summary;
    g_autoptr(GByteArray) open_waits = scan(session, summary ? SCAN_OPEN : SCAN_OVERDUE, end);
    collector_stop(session->collector, session->trace);
    session->running = false;
    translate_batches(session, MAX_TIME);
    if (summary)
        finish_totals(session, open_waits, end);
    else if (open_waits)
        translate_scan(session->translator, SCAN_OVERDUE, open_waits, end);
    g_autoptr(GArray) losses = probes_losses(session->probes);
    for (guint cpu = 0; cpu < losses->len; cpu++) {
        RawEvent loss = {(uint64_t)end, NO_TID, (uint16_t)cpu, RAW_LOST,
                         .lost = g_array_index(losses, RawLoss, cpu).events};
        if (loss.lost)
            translate(session->translator, &loss);
    }
    report_full_maps(session, losses);
    mark_open_connections(session, end);
    resolver_settle_names(session->resolver);
    mark_time(session, end);
    reorder_buffer_release(session->reorder_buffer, MAX_TIME);
}
