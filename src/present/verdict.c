#include "present/verdict.h"

#include "base/units.h"
#include "present/finding_words.h"
#include "present/legend.h"
#include "present/requests.h"
#include "present/vm_words.h"

#include <math.h>

enum {
    MAX_VERDICT = 400, /* characters */
    DOUBTFUL_RANGE_PERCENT = 40,
    MANY_ROUND_TRIPS = 1000,
};

static Quantity format_saving(int64_t ns)
{
    return ns > 0 ? format_duration(ns) : (Quantity){"nothing"};
}

/* Where the simulator cannot say, it is the largest cause that the change leaves alone. */
static const char *next_limit(const Report *report, const Remedy *remedy)
{
    Cause pace = remedy->prediction.pace;
    if (pace.name && pace.kind == CAUSE_UNKNOWN)
        return "waits of unknown cause";
    if (pace.name && !change_covers(remedy->change, &pace))
        return cause_in_words(pace.kind, pace.name);
    if (pace.name && pace.kind == CAUSE_CPU)
        return "the rest of the computing, on the CPUs that there are,";
    for (guint i = 0; i < report->blame->causes->len; i++) {
        const BlamedCause *cause = report->blame->causes->pdata[i];
        if (cause != remedy->finding.cause && cause->kind != CAUSE_UNKNOWN)
            return cause_in_words(cause->kind, cause->name);
    }
    return "the other threads' work";
}

void describe_saving(GString *out, const Report *report, const Remedy *remedy)
{
    int64_t elapsed = report->blame->elapsed;
    Prediction prediction = remedy->prediction;
    int64_t saved = elapsed - prediction.elapsed;
    Quantity least = format_saving(elapsed - prediction.high);
    Quantity most = format_saving(elapsed - prediction.low);
    double doubt = percent_of(prediction.high - prediction.low, elapsed);
    double own_saving = (double)remedy->finding.ns * (1 - remedy->change->factor);
    bool is_nothing = percent_of(saved, elapsed) < 0.5;
    bool several_vms = report->vm && report->vm->vms->len > 1;
    g_string_append(out, " would save ");
    if (doubt >= WIDE_RANGE_PERCENT && several_vms)
        g_string_append_printf(out, "the VM that waited up to %s", most.text);
    else if (doubt >= WIDE_RANGE_PERCENT)
        g_string_append_printf(out, "%s %s (%s to %s)",
                               doubt >= DOUBTFUL_RANGE_PERCENT ? "perhaps" : "about",
                               format_saving(saved).text, least.text, most.text);
    else if (is_nothing)
        g_string_append(out, "next to nothing");
    else
        g_string_append_printf(out, "about %s", format_duration(saved).text);
    if ((double)(elapsed - prediction.low) < own_saving / 2 || (is_nothing && !several_vms))
        g_string_append_printf(out, ", as %s would then set the pace", next_limit(report, remedy));
}

/* Other programs may have used the CPUs that the focus left. Returns whether it gave a remedy. */
static bool describe_idle_cpus(GString *out, const Report *report)
{
    const Finding *lead = &report->lead;
    CpuUse use = report->cpu_use;
    long busy = lround(use.used);
    long idle = use.available - busy;
    if (use.used < 0.75 || fabs(use.used - (double)busy) > use.used / 4 || idle < busy ||
        !focus_contains(report->focus, lead->thread) || is_short_processes(lead))
        return false;
    const Model *model = report->session->model;
    const Thread *root = model_thread(model, report->focus->root);
    const Thread *doer = model_thread(model, lead->thread);
    bool is_step =
        doer->command && doer->pid != root->pid &&
        (!lead->via || graph_site(report->session->graph, lead->via->site).kind == WAIT_CHILD);
    bool is_many = is_step && lead->command_ns <= lead->kind_ns / 2;
    if (is_many && busy == 1)
        g_string_append_printf(out, ", in %u processes, one at a time", lead->processes);
    else if (is_many)
        g_string_append_printf(out, ", in processes that ran %ld at a time", busy);
    else if (is_step && busy == 1)
        g_string_append(out, ", alone");
    g_string_append_printf(out, ", leaving %ld of %u CPUs idle", idle, use.available);
    if (!is_many)
        return false;
    int64_t shared =
        MAX(lead->kind_ns / MIN(use.available / busy, lead->processes), lead->command_ns);
    g_string_append_printf(out,
                           ". The longest was `%s`, at %s. Running %s in parallel, as with make "
                           "-j, would save up to %s.",
                           step_in_words(model, doer, root), format_duration(lead->command_ns).text,
                           busy == 1 ? "them" : "more",
                           format_duration(lead->kind_ns - shared).text);
    return true;
}

/* Waking a CPU, and the kernel's work on a socket, are the price of each exchange with a peer. */
static void add_round_trips(GString *out, const Report *report)
{
    const WaitGraph *graph = report->session->graph;
    const Finding *lead = &report->lead;
    bool is_on_socket = lead->cause->kind == CAUSE_CPU && !lead->via &&
                        lead->site_ns > lead->ns / 2 &&
                        graph_resource(graph, lead->site).kind == RESOURCE_SOCKET;
    if (lead->cause->name != label_name(LABEL_IDLE) && !is_on_socket)
        return;
    for (guint i = 0; i < report->blame->waits->len; i++) {
        const BlamedWait *wait = report->blame->waits->pdata[i];
        const char *peer = site_in_words(graph, wait->site);
        if (peer && wait->times.count >= MANY_ROUND_TRIPS) {
            g_string_append_printf(out, ". It waited %s times for %s, by way of %s",
                                   format_count(wait->times.count).text,
                                   process_in_words(model_thread(graph_model(graph), wait->holder)),
                                   peer);
            return;
        }
    }
}

/* What a lock's holder does may have to be done. Doing it outside the lock is then the fix. */
static void add_saving_without_lock(GString *out, const Report *report)
{
    const BlamedWait *via = report->lead.via;
    int64_t elapsed = report->blame->elapsed;
    for (guint i = 0;
         via && report->remedy->change->kind != CAUSE_LOCK && i < report->remedies->len; i++) {
        const Remedy *other = &g_array_index(report->remedies, Remedy, i);
        int64_t saving = elapsed - other->prediction.elapsed;
        if (other->change->kind == CAUSE_LOCK && other->finding.via == via &&
            saving > (elapsed - report->remedy->prediction.elapsed) / 3)
            g_string_append_printf(out, "; not holding the lock meanwhile, %s",
                                   format_duration(saving).text);
    }
}

static char *compose(const Report *report, Verbosity verbosity)
{
    if (report->vm)
        return vm_verdict(report, verbosity);
    const Finding *lead = &report->lead;
    const WaitGraph *graph = report->session->graph;
    const Thread *root = model_thread(report->session->model, report->focus->root);
    const Change *change = report->remedy ? report->remedy->change : NULL;
    int64_t elapsed = report->blame->elapsed;
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%.100s took %s; %s (%.0f%%) was ",
                    root->tid == 1 && root->born ? "The boot" : report->focus->name,
                    format_duration(elapsed).text, format_duration(lead->ns).text,
                    percent_of(lead->ns, elapsed));
    describe_finding(out, graph, lead, change, root, verbosity);
    if (verbosity == WORDS_FULL && describe_idle_cpus(out, report))
        return g_string_free(out, false);
    if (verbosity == WORDS_FULL)
        add_round_trips(out, report);
    g_string_append_c(out, '.');
    if (report->remedy) {
        g_string_append_printf(out, " %s", remedy_in_words(graph, lead, change));
        describe_saving(out, report, report->remedy);
        gsize length = out->len;
        add_saving_without_lock(out, report);
        if (out->len >= MAX_VERDICT)
            g_string_truncate(out, length);
        g_string_append_c(out, '.');
    }
    return g_string_free(out, false);
}

char *verdict_sentence(const Report *report)
{
    if (report->tails)
        return requests_verdict(report->tails, report->focus);
    if (!report->lead.cause)
        return g_strdup_printf("%s has no time in this part of the trace.", report->focus->name);
    char *full = compose(report, WORDS_FULL);
    if (strlen(full) <= MAX_VERDICT)
        return full;
    g_free(full);
    return compose(report, WORDS_BRIEF);
}
