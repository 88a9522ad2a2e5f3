/* A guest's event can only happen while the host runs the thread of its CPU. So each event allows
 * only some offsets between the two clocks, and all of them together leave a narrow range or none.
 * That gives the offset, its error, and the proof that the traces belong together, with no help
 * from either machine's clock.
 *
 * A few anchor events are each tried against the host's likeliest runs. From there the range is
 * followed outwards: each event narrows it, and the time between events widens it by what two
 * clocks can drift apart. A fit counts by how unlikely it is to be chance. */
#include "query/vm/guest_clock.h"

#include "base/intern.h"
#include "base/search.h"
#include "base/units.h"
#include "event/vm_facts.h"

#include <math.h>

enum {
    ANCHORS = 32,
    RUNS_TRIED = 2048,    /* for each anchor: those that end the longest pauses */
    EVENTS_TRIED = 512,   /* around an anchor, before all are */
    DRIFT_RATIO = 5000,   /* 200 ppm */
    MISFIT_RATIO = 20,    /* one event in so many may fall outside every run */
    MISFITS_AT_ONCE = 3,  /* and so many more */
    OVERLAP_RATIO = 4,    /* of the shorter trace, this fraction lies within the other */
    ENOUGH_EVIDENCE = 30, /* the natural logarithm of the odds against chance */
};
/* Where trace-cmd has synchronised the clocks, the fit only checks its work. */
#define SYNCHRONISED_WITHIN (10 * MILLISECOND)

/* A guest's event, or the start of a vCPU's run; with the time since the last on its CPU. */
typedef struct {
    int64_t time, pause;
    uint32_t cpu, index;
} Point;

typedef struct {
    const GArray *points; /* Point: the guest's events, in order */
    GPtrArray *runs; /* for each of its CPUs, an array of Span: the vCPU may have been running */
    Span host;
} Problem;

/* The offsets that are possible at a time of the guest's. */
typedef struct {
    int64_t time;
    Span range;
} Knot;

typedef struct {
    double evidence; /* 0 if the events do not fit */
    uint32_t fitted, misfits;
    Span covered; /* of the guest's time */
    Knot start;   /* where following began */
    Knot ends[2]; /* the narrowest that is far towards each end */
} Fit;

static int64_t length_of(Span span)
{
    return span.end - span.start;
}

static GArray *runs_of(const History *host, ThreadId vcpu)
{
    GArray *runs = g_array_new(false, false, sizeof(Span));
    for (uint32_t i = 0; vcpu != NO_THREAD && i < history_count(host, vcpu); i++) {
        Interval interval = history_interval(host, vcpu, i);
        if (interval.state == STATE_RUNNING || (interval.flags & INTERVAL_GAP))
            g_array_append_val(runs, ((Span){interval.start, interval.end}));
    }
    return runs;
}

/* How many of the runs start by `time`. */
static guint runs_until(const GArray *runs, int64_t time)
{
    return PARTITION_POINT(i, runs->len, g_array_index(runs, Span, i).start <= time);
}

/* Narrows `range` to the offsets that put the event into a run. Gives the last such run, or NULL.
 */
static const Span *narrow(const Problem *problem, const Point *point, Span *range)
{
    const GArray *runs = problem->runs->pdata[point->cpu];
    Span when = {point->time + range->start, point->time + range->end};
    guint end = runs_until(runs, when.end), first = MAX(runs_until(runs, when.start), 1) - 1;
    first += first < end && g_array_index(runs, Span, first).end < when.start;
    if (first >= end)
        return NULL;
    const Span *last = &g_array_index(runs, Span, end - 1);
    range->start = MAX(when.start, g_array_index(runs, Span, first).start) - point->time;
    range->end = MIN(when.end, last->end) - point->time;
    return last;
}

/* How much less likely it is to hit this run than to miss it, as a logarithm. */
static double evidence_of(const Problem *problem, const Point *point, const Span *run, Span range)
{
    const GArray *runs = problem->runs->pdata[point->cpu];
    int64_t pause = run == (const Span *)runs->data ? 0 : run->start - run[-1].end;
    return log1p((double)pause / (double)(length_of(*run) + length_of(range) + 1));
}

/* Follows the range through `count` events from the one at `index` on. False once too many misfit.
 */
static bool follow(const Problem *problem, Fit *fit, int64_t index, int step, uint32_t count)
{
    g_autofree const Span **counted = g_new0(const Span *, problem->runs->len);
    Knot knot = fit->start, *end = &fit->ends[step > 0];
    for (; count-- && index >= 0 && index < problem->points->len; index += step) {
        const Point *point = &g_array_index(problem->points, Point, index);
        int64_t drift = ABS(point->time - knot.time) / DRIFT_RATIO;
        knot = (Knot){point->time, {knot.range.start - drift, knot.range.end + drift}};
        if (point->time + knot.range.start < problem->host.start ||
            point->time + knot.range.end > problem->host.end)
            break;
        Span before = knot.range;
        const Span *run = narrow(problem, point, &knot.range);
        if (!run && ++fit->misfits > MISFITS_AT_ONCE + fit->fitted / MISFIT_RATIO)
            return false;
        if (!run)
            continue;
        fit->fitted++;
        fit->evidence += run == counted[point->cpu] ? 0 : evidence_of(problem, point, run, before);
        counted[point->cpu] = run;
        fit->covered = (Span){MIN(fit->covered.start, knot.time), MAX(fit->covered.end, knot.time)};
        if (length_of(knot.range) <=
            length_of(end->range) + ABS(knot.time - end->time) / DRIFT_RATIO)
            *end = knot;
    }
    return true;
}

static Fit fit_around(const Problem *problem, guint index, Span range, uint32_t count)
{
    Knot start = {g_array_index(problem->points, Point, index).time, range};
    Fit fit = {.covered = {start.time, start.time}, .start = start, .ends = {start, start}};
    if (!follow(problem, &fit, index, 1, count) || !follow(problem, &fit, index - 1LL, -1, count))
        fit.evidence = 0;
    return fit;
}

static bool is_convincing(const Problem *problem, const Fit *fit)
{
    const Point *points = (const Point *)problem->points->data;
    int64_t shorter =
        MIN(length_of(problem->host), points[problem->points->len - 1].time - points->time);
    return fit->evidence >= ENOUGH_EVIDENCE && length_of(fit->covered) >= shorter / OVERLAP_RATIO;
}

static int longest_pause_first(const void *left, const void *right)
{
    const Point *a = left, *b = right;
    return (a->pause < b->pause) - (a->pause > b->pause);
}

/* In each of several parts of the trace, the event that ends the longest pause. */
static const Point *anchor_of(const GArray *points, guint part)
{
    const Point *first = &g_array_index(points, Point, (uint64_t)points->len * part / ANCHORS);
    const Point *best = first;
    for (guint i = 0; i < points->len / ANCHORS; i++)
        best = first[i].pause > best->pause ? &first[i] : best;
    return best;
}

static GArray *likeliest_starts(const GArray *runs)
{
    GArray *starts = g_array_new(false, false, sizeof(Point));
    for (guint i = 0; i < runs->len; i++) {
        const Span *run = &g_array_index(runs, Span, i);
        g_array_append_val(starts,
                           ((Point){.pause = i ? run->start - run[-1].end : 0, .index = i}));
    }
    g_array_sort(starts, longest_pause_first);
    return g_array_set_size(starts, MIN(starts->len, RUNS_TRIED));
}

static Fit search(const Problem *problem)
{
    Fit best = {0};
    for (guint part = 0; part < ANCHORS; part++) {
        const Point *anchor = anchor_of(problem->points, part);
        const GArray *runs = problem->runs->pdata[anchor->cpu];
        g_autoptr(GArray) starts = likeliest_starts(runs);
        Fit local = {0};
        for (guint i = 0; i < starts->len; i++) {
            Span run = g_array_index(runs, Span, g_array_index(starts, Point, i).index);
            Span range = {run.start - anchor->time, run.end - anchor->time};
            Fit fit = fit_around(problem, anchor->index, range, EVENTS_TRIED);
            local = fit.evidence > local.evidence ? fit : local;
        }
        if (local.evidence > 0)
            local = fit_around(problem, anchor->index, local.start.range, UINT32_MAX);
        if (is_convincing(problem, &local) && local.evidence > best.evidence)
            best = local;
    }
    return best;
}

static Fit fit_vcpus(const History *host, const GArray *points, const GArray *tids,
                     bool synchronised)
{
    const Model *model = history_model(host);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < tids->len; i++)
        g_ptr_array_add(runs,
                        runs_of(host, model_find_thread(model, g_array_index(tids, int32_t, i))));
    Problem problem = {points, runs, model_trace_span(model)};
    if (!synchronised)
        return search(&problem);
    return fit_around(&problem, points->len / 2, (Span){-SYNCHRONISED_WITHIN, SYNCHRONISED_WITHIN},
                      UINT32_MAX);
}

/* A recorder makes up the other kinds, at times of its own. */
static bool ran_on_its_cpu(const Event *event)
{
    return event->cpu != NO_CPU && (event->kind == EVENT_SWITCH || event->kind == EVENT_WAKING ||
                                    event->kind == EVENT_SAMPLE || event->kind == EVENT_IRQ_ENTRY ||
                                    event->kind == EVENT_BLOCK_COMPLETE);
}

static GArray *list_points(const GArray *events, uint32_t *cpus)
{
    GArray *points = g_array_new(false, false, sizeof(Point));
    g_autofree int64_t *last = g_new0(int64_t, MAX_CPUS);
    for (guint i = 0; i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        if (!ran_on_its_cpu(event))
            continue;
        int64_t pause = last[event->cpu] ? event->time - last[event->cpu] : 0;
        g_array_append_val(points, ((Point){event->time, pause, event->cpu, points->len}));
        last[event->cpu] = event->time;
        *cpus = MAX(*cpus, event->cpu + 1U);
    }
    return points;
}

static GArray *tids_by_number(const Model *model, const Vm *vm, uint32_t cpus)
{
    GArray *tids = g_array_set_size(g_array_new(false, true, sizeof(int32_t)), cpus);
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const Vcpu *vcpu = &g_array_index(vm->vcpus, Vcpu, i);
        if (vcpu->number < cpus)
            g_array_index(tids, int32_t, vcpu->number) = model_thread(model, vcpu->thread)->tid;
    }
    return tids;
}

/* Replaces `tids` by what trace-cmd noted, if that is about the same VM. */
static bool take_noted_tids(GArray *tids, const char *noted)
{
    g_auto(GStrv) words = g_strsplit(noted, " ", -1);
    bool same = false;
    for (guint cpu = 0; cpu < tids->len && words[cpu]; cpu++) {
        int32_t tid = (int32_t)MIN(g_ascii_strtoull(words[cpu], NULL, 10), MAX_TID);
        for (guint i = cpu; i < tids->len; i++)
            same |= g_array_index(tids, int32_t, i) == tid;
        g_array_index(tids, int32_t, cpu) = tid;
    }
    return same;
}

static int64_t middle_of(Span range)
{
    return range.start + length_of(range) / 2;
}

/* The offset changes evenly between the fit's ends, and stays as it is outside them. */
static int64_t shift_events(GArray *events, const Fit *fit)
{
    const Knot *first = &fit->ends[0], *last = &fit->ends[1];
    double change = (double)(middle_of(last->range) - middle_of(first->range));
    for (guint i = 0; i < events->len; i++) {
        Event *event = &g_array_index(events, Event, i);
        double progress =
            (double)(event->time - first->time) / (double)(last->time - first->time + 1);
        int64_t offset = middle_of(first->range) + llround(change * CLAMP(progress, 0, 1));
        event->time = CLAMP(offset, -event->time, MAX_TIME - event->time) + event->time;
    }
    return MAX(length_of(first->range), length_of(last->range)) / 2;
}

static int64_t farthest_from_zero(const Fit *fit)
{
    return MAX(MAX(-fit->ends[0].range.start, fit->ends[0].range.end),
               MAX(-fit->ends[1].range.start, fit->ends[1].range.end));
}

bool align_guest(const History *host, const GPtrArray *vms, const Trace *trace, GArray *events,
                 Guest *guest, GError **error)
{
    const Model *model = history_model(host);
    GHashTable *host_facts = model_trace(model)->facts;
    const char *id = g_hash_table_lookup(trace->facts, FACT_TRACE_ID);
    const char *noted =
        id ? g_hash_table_lookup(host_facts, intern_printf(FACT_GUEST_VCPUS, id)) : NULL;
    uint32_t cpus = 0;
    g_autoptr(GArray) points = list_points(events, &cpus);
    if (!vms->len || !points->len)
        return fail(error, vms->len ? "it has no scheduler events" : "the host's trace has no VM");
    Fit best = {0};
    guest->synchronised = noted && g_hash_table_contains(trace->facts, FACT_HOST_TRACE_ID);
    for (guint i = 0; i < vms->len; i++) {
        const Vm *vm = vms->pdata[i];
        g_autoptr(GArray) tids = tids_by_number(model, vm, cpus);
        Fit fit = {0};
        if (!noted || take_noted_tids(tids, noted))
            fit = fit_vcpus(host, points, tids, guest->synchronised);
        if (fit.evidence <= best.evidence)
            continue;
        best = fit;
        g_clear_pointer(&guest->vcpu_tids, g_array_unref);
        guest->vcpu_tids = g_steal_pointer(&tids);
        guest->vm = vm->name;
    }
    if (!guest->vcpu_tids)
        return fail(
            error, "it is not from a guest of this host's trace: no shift of its clock puts its "
                   "events where a VM's vCPUs ran. Record both at the same time, for some seconds");
    guest->clock_error_ns =
        guest->synchronised ? farthest_from_zero(&best) : shift_events(events, &best);
    return true;
}
