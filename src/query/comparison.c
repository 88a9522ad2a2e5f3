#include "query/comparison.h"

#include "base/intern.h"
#include "base/record_set.h"
#include "base/units.h"
#include "query/profile/critical.h"
#include "query/profile/renaming.h"

enum { NOTABLE_UNKNOWN_PERCENT = 5 };

Run run_of(const char *path, const Model *model, const Focus *focus, Blame *blame)
{
    const Thread *root = model_thread(model, focus->root);
    Span shown = model_span(model);
    Span traced = model_trace_span(model);
    bool cut = shown.start != traced.start || shown.end != traced.end;
    bool began = root->born || root->names->len > 1 || root->first_exec >= 0;
    return (Run){intern_string(path), focus->name, blame, places_of(blame),
                 !cut && !focus->is_vm && began && root->exited};
}

void run_add_requests(Run *run, const RequestSet *set)
{
    if (!set->requests->len)
        return;
    g_autoptr(Tails) tails = tails_new(set, 0);
    run->requests = tail_at(tails, 0)->by_latency->len;
    run->latency = tail_at(tails, 0)->latency;
}

void run_clear(Run *run)
{
    g_clear_pointer(&run->blame, blame_free);
    g_clear_pointer(&run->places, g_array_unref);
}

typedef enum { NAMED_NOWHERE, NAMED_NOT, NAMED_BY_INTERRUPT, NAMED_EXACTLY } Precision;

/* Of the largest cause of the kind: the events that were recorded decide what a disk is called. */
static Precision precision_of(const Blame *blame, CauseKind kind)
{
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if (cause->kind != kind)
            continue;
        if (cause->name == label_name(LABEL_UNNAMED))
            return NAMED_NOT;
        bool has_number =
            g_regex_match_simple("(^|\\()\\d+:\\d+\\)?$", cause->name, G_REGEX_RAW, 0);
        return kind == CAUSE_DISK && !has_number ? NAMED_BY_INTERRUPT : NAMED_EXACTLY;
    }
    return NAMED_NOWHERE;
}

/* Names that cannot match would show one cause as gone and another as new. */
static bool match_only_by_kind(const Run runs[SIDE_COUNT], CauseKind kind)
{
    Precision before = precision_of(runs[BEFORE].blame, kind);
    Precision after = precision_of(runs[AFTER].blame, kind);
    return before != after && before != NAMED_NOWHERE && after != NAMED_NOWHERE;
}

/* What stays the same from one run, and one format, to the next. */
static const char *stable_name(const BlamedCause *cause)
{
    const char *number = cause->kind == CAUSE_DISK ? strrchr(cause->name, '(') : NULL;
    if (number) /* "vda (254:0)" */
        return intern(number + 1, strcspn(number + 1, ")"));
    return g_str_has_prefix(cause->name, "<tid ") ? label_name(LABEL_UNNAMED) : cause->name;
}

static bool is_named_after(const BlamedCause *cause, const char *program)
{
    return names_program(cause->name, program, strlen(program));
}

/* "old → new" if the two runs are of programs with different names, as two builds may be. */
static const char *renamed_program(const Run runs[SIDE_COUNT])
{
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < runs[side].blame->causes->len; i++) {
            if (is_named_after(runs[side].blame->causes->pdata[i], runs[!side].focus))
                return NULL;
        }
    }
    return intern_printf("%s → %s", runs[BEFORE].focus, runs[AFTER].focus);
}

static int largest_change_first(const void *left, const void *right)
{
    int64_t a = ABS(change_of(((const CauseChange *)left)->ns));
    int64_t b = ABS(change_of(((const CauseChange *)right)->ns));
    return (a < b) - (a > b);
}

static GArray *match_causes(const Run runs[SIDE_COUNT], GHashTable *remarks[SIDE_COUNT])
{
    const char *renamed = renamed_program(runs);
    bool by_kind[CAUSE_KIND_COUNT];
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        by_kind[kind] = match_only_by_kind(runs, kind);
    GArray *changes = g_array_new(false, false, sizeof(CauseChange));
    g_auto(RecordSet) keys;
    record_set_init(&keys, sizeof(uint64_t[2]));
    g_autoptr(GArray) matches = g_array_new(false, false, sizeof(uint32_t));
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < runs[side].blame->causes->len; i++) {
            const BlamedCause *cause = runs[side].blame->causes->pdata[i];
            const char *key = by_kind[cause->kind] ? intern_string("<any>") : stable_name(cause);
            if (renamed && is_named_after(cause, runs[side].focus))
                key = renamed;
            uint32_t index = record_set_add(&keys, (uint64_t[]){cause->kind, (uintptr_t)key});
            g_array_append_val(matches, index);
            if (index == changes->len)
                g_array_append_val(changes, ((CauseChange){cause->kind, key}));
            CauseChange *change = &g_array_index(changes, CauseChange, index);
            change->ns[side] += cause->ns;
            if (cause->kind == CAUSE_DISK && !by_kind[CAUSE_DISK] && cause->name != key)
                change->name = cause->name;
        }
    }
    const uint32_t *match = (const uint32_t *)matches->data;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        remarks[side] = g_hash_table_new(NULL, NULL);
        for (guint i = 0; i < runs[side].blame->causes->len; i++) {
            const BlamedCause *cause = runs[side].blame->causes->pdata[i];
            const char *name = g_array_index(changes, CauseChange, *match++).name;
            g_hash_table_insert(remarks[side], (void *)cause_remark(cause->kind, cause->name),
                                (void *)cause_remark(cause->kind, name));
        }
    }
    g_array_sort(changes, largest_change_first);
    return changes;
}

static void find_lead(Comparison *comparison)
{
    const Run *runs = comparison->runs;
    int64_t whole = change_of(comparison->elapsed);
    int64_t sign = (whole > 0) - (whole < 0);
    CauseKind leading = CAUSE_KIND_COUNT;
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++) {
        int64_t change =
            blame_kind_ns(runs[AFTER].blame, kind) - blame_kind_ns(runs[BEFORE].blame, kind);
        if (sign * change > sign * comparison->lead_kind_change) {
            comparison->lead_kind_change = change;
            leading = kind;
        }
    }
    for (guint i = 0; !comparison->lead && i < comparison->causes->len; i++) {
        const CauseChange *cause = &g_array_index(comparison->causes, CauseChange, i);
        if (cause->kind == leading && sign * change_of(cause->ns) > 0)
            comparison->lead = cause;
    }
}

static void add_notes(Comparison *comparison)
{
    const Run *runs = comparison->runs;
    if (runs[BEFORE].focus != runs[AFTER].focus)
        g_ptr_array_add(comparison->notes,
                        g_strdup_printf("This compares %s with %s; --focus names one for both.",
                                        runs[BEFORE].focus, runs[AFTER].focus));
    for (const Run *run = runs; run < runs + SIDE_COUNT; run++) {
        int64_t unknown = blame_kind_ns(run->blame, CAUSE_UNKNOWN);
        if (!run->whole && !comparison_is_of_servers(comparison))
            g_ptr_array_add(comparison->notes,
                            g_strdup_printf("%s does not show %s from its start to its end, so the "
                                            "elapsed time is only as long as it was watched.",
                                            run->path, run->focus));
        if (percent_of(unknown, run->blame->elapsed) >= NOTABLE_UNKNOWN_PERCENT)
            g_ptr_array_add(comparison->notes,
                            g_strdup_printf("In %s, %s has no known cause; 'whywait report' on it "
                                            "says why.",
                                            run->path, format_duration(unknown).text));
    }
}

Comparison *comparison_new(const Run runs[SIDE_COUNT])
{
    Comparison *comparison = g_new(Comparison, 1);
    *comparison = (Comparison){runs,
                               {runs[BEFORE].blame->elapsed, runs[AFTER].blame->elapsed},
                               .notes = g_ptr_array_new_with_free_func(g_free)};
    comparison->causes = match_causes(runs, comparison->remarks);
    comparison->places = match_places(runs[BEFORE].places, runs[AFTER].places);
    find_lead(comparison);
    add_notes(comparison);
    return comparison;
}

void comparison_free(Comparison *comparison)
{
    g_array_unref(comparison->causes);
    g_array_unref(comparison->places);
    for (Side side = 0; side < SIDE_COUNT; side++)
        g_hash_table_unref(comparison->remarks[side]);
    g_ptr_array_unref(comparison->notes);
    g_free(comparison);
}

bool comparison_exceeds(const Comparison *comparison, const GrowthLimit *limit)
{
    int64_t ns[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        Percentiles latency = comparison->runs[side].latency;
        ns[side] =
            (int64_t[]){comparison->elapsed[side], latency.p50_ns, latency.p99_ns}[limit->figure];
    }
    return limit->ns ? change_of(ns) > limit->ns
                     : (double)change_of(ns) * 100 > limit->percent * (double)ns[BEFORE];
}
