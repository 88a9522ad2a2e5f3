/* The report's sentences, which the terminal, the JSON and the timeline share. */
#include "present/report_text.h"

#include "base/units.h"

#include <inttypes.h>

enum { WORTH_MENTIONING_PERCENT = 2, WIDE_RANGE_PERCENT = 5, DOUBTFUL_RANGE_PERCENT = 40 };

static bool is_placeholder(const char *name)
{
    return name[0] == '<' && g_str_has_suffix(name, ">");
}

static const char *waiter_of(const Cause *cause)
{
    return cause->chain->len ? cause->chain->pdata[cause->chain->len - 1] : NULL;
}

static void describe_queueing(GString *out, const Report *report)
{
    const Cause *lead = report->lead;
    g_string_append(out, "waiting for a CPU");
    if (!is_placeholder(lead->name))
        g_string_append_printf(out, ", %sheld by %s",
                               percent_of(lead->ns, report->lead_ns) < 90 ? "most often " : "",
                               lead->name);
}

static void describe_lead(GString *out, const Report *report)
{
    const Cause *lead = report->lead;
    const char *waiter = waiter_of(lead);
    bool named = !is_placeholder(lead->name);
    switch (lead->kind) {
    case CAUSE_CPU:
        g_string_append_printf(out, "%s computing", lead->name);
        return;
    case CAUSE_RUNQUEUE:
        describe_queueing(out, report);
        return;
    case CAUSE_TIMER:
        if (report->focus->is_vm)
            g_string_append(out, "the guest's own idleness, which is nobody's fault");
        else
            g_string_append_printf(out, "%s sleeping on a timer", lead->name);
        waiter = NULL;
        break;
    case CAUSE_DISK:
        g_string_append_printf(out, "waiting for %s%s", named ? "disk " : "a disk",
                               named ? lead->name : "");
        break;
    case CAUSE_NETWORK:
        g_string_append(out, "waiting for the network");
        break;
    case CAUSE_INTERRUPT:
        g_string_append_printf(out, "waiting for %s%s",
                               named ? "interrupt " : "an interrupt that the trace does not name",
                               named ? lead->name : "");
        break;
    case CAUSE_DEVICE:
        g_string_append_printf(out, "waiting for the device thread %s", lead->name);
        return;
    default:
        g_string_append_printf(out, "spent in a way that the trace cannot tell: %.*s",
                               (int)strlen(lead->name) - (named ? 0 : 2), lead->name + !named);
        return;
    }
    if (waiter && !g_str_has_prefix(report->focus->name, waiter))
        g_string_append_printf(out, ", through %s", waiter);
    if (lead->function)
        g_string_append_printf(out, ", in %s", lead->function);
}

static Quantity format_saving(int64_t ns)
{
    return ns > 0 ? format_duration(ns) : (Quantity){"nothing"};
}

static void describe_remedy(GString *out, const Report *report)
{
    static const char *const remedies[CAUSE_KIND_COUNT] = {
        [CAUSE_CPU] = "Making it twice as fast",
        [CAUSE_RUNQUEUE] = "A free CPU",
        [CAUSE_DISK] = "A free disk",
        [CAUSE_NETWORK] = "An instant reply",
        [CAUSE_TIMER] = "Not sleeping",
        [CAUSE_INTERRUPT] = "Not waiting for it",
        [CAUSE_DEVICE] = "An instant device",
    };
    int64_t elapsed = report->diagnosis->elapsed;
    Prediction prediction = report->with_remedy;
    int64_t saved = elapsed - prediction.elapsed;
    Quantity least = format_saving(elapsed - prediction.high);
    Quantity most = format_saving(elapsed - prediction.low);
    double doubt = percent_of(prediction.high - prediction.low, elapsed);
    double own_saving = (double)report->lead_ns * (1 - report->remedy.factor);
    g_string_append_printf(out, " %s would save ", remedies[report->remedy.kind]);
    if (doubt >= WIDE_RANGE_PERCENT && report->vm_count > 1)
        g_string_append_printf(out, "the VM that waited up to %s", most.text);
    else if (doubt >= WIDE_RANGE_PERCENT)
        g_string_append_printf(out, "%s %s (%s to %s)",
                               doubt >= DOUBTFUL_RANGE_PERCENT ? "perhaps" : "about",
                               format_saving(saved).text, least.text, most.text);
    else if (percent_of(saved, elapsed) < 0.5)
        g_string_append(out, "next to nothing");
    else
        g_string_append_printf(out, "about %s", format_duration(saved).text);
    if ((double)(elapsed - prediction.low) < own_saving / 2)
        g_string_append(out, ", as something else would then set the pace");
    g_string_append_c(out, '.');
}

char *verdict_sentence(const Report *report)
{
    int64_t elapsed = report->diagnosis->elapsed;
    if (!report->lead)
        return g_strdup_printf("%s has no time in this part of the trace.", report->focus->name);
    const Thread *root = model_thread(report->study->model, report->focus->root);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "%s took %s; %s (%.0f%%) was ",
                    root->tid == 1 && root->born ? "The boot" : report->focus->name,
                    format_duration(elapsed).text, format_duration(report->lead_ns).text,
                    percent_of(report->lead_ns, elapsed));
    describe_lead(out, report);
    g_string_append_c(out, '.');
    if (report->has_remedy)
        describe_remedy(out, report);
    return g_string_free(out, false);
}

static char *describe_completeness(const Report *report)
{
    const Quality *quality = &model_trace(report->study->model)->quality;
    int64_t unknown = diagnosis_kind_ns(report->diagnosis, CAUSE_UNKNOWN);
    double share = percent_of(unknown, report->diagnosis->elapsed);
    GString *out = g_string_new(NULL);
    if (quality->gaps)
        g_string_append_printf(out, "Events were lost in %" PRIu64 " place%s", quality->gaps,
                               quality->gaps == 1 ? "" : "s");
    else if (quality->malformed || quality->truncated)
        g_string_append(out, quality->truncated ? "The trace is cut off" : "The trace is damaged");
    else
        g_string_append(out, "No events were lost");
    if (unknown == 0)
        g_string_append(out, "; all of the time has a known cause.");
    else
        g_string_append_printf(out, "; %s (%.*f%%) has no known cause.",
                               format_duration(unknown).text, share < WORTH_MENTIONING_PERCENT,
                               share);
    return g_string_free(out, false);
}

GPtrArray *trust_sentences(const Report *report)
{
    const Model *model = report->study->model;
    const Trace *trace = model_trace(model);
    Capabilities can = model_capabilities(model);
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(sentences, describe_completeness(report));
    if (!can.wakeups)
        g_ptr_array_add(sentences, g_strdup("The trace has no wake-up events, so it cannot tell "
                                            "who or what ended a wait."));
    else if (!can.wakers)
        g_ptr_array_add(sentences, g_strdup("The trace has sched_wakeup but not sched_waking, so a "
                                            "wake-up from another CPU may hide its waker."));
    if (trace->scoped && !trace->self_explaining)
        g_ptr_array_add(
            sentences, g_strdup("Only some tasks were recorded, so what the others did "
                                "is missing. Record with perf's -a, or at least --switch-events."));
    if (trace->quality.missed_switches &&
        percent_of(diagnosis_kind_ns(report->diagnosis, CAUSE_UNKNOWN),
                   report->diagnosis->elapsed) >= WORTH_MENTIONING_PERCENT)
        g_ptr_array_add(sentences,
                        g_strdup_printf("%" PRIu64 " context switches are missing from the trace.",
                                        trace->quality.missed_switches));
    for (guint i = 0; i < report->diagnosis->notes->len; i++)
        g_ptr_array_add(sentences, g_strdup(report->diagnosis->notes->pdata[i]));
    return sentences;
}
