/* The sentences on how far a report can be trusted. */
#include "present/verdict.h"

#include "base/units.h"
#include "present/requests.h"
#include "present/vm_words.h"
#include "query/missing_names.h"

enum { WORTH_MENTIONING_PERCENT = 2, GUESSED_PERCENT = 25 };

static void add_sentence(GPtrArray *sentences, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_sentence(GPtrArray *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(sentences, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static GPtrArray *describe_completeness(const Report *report)
{
    int64_t unknown = blame_kind_ns(report->blame, CAUSE_UNKNOWN);
    double share = percent_of(unknown, report->blame->elapsed);
    g_autofree char *remark =
        unknown ? g_strdup_printf("%s (%.*f%%) has no known cause", format_duration(unknown).text,
                                  share < WORTH_MENTIONING_PERCENT, share)
                : g_strdup("all of the time has a known cause");
    return quality_sentences(&model_trace(report->session->model)->quality, remark);
}

static void describe_missing_events(GPtrArray *sentences, const Model *model)
{
    const Trace *trace = model_trace(model);
    Capabilities can = model_capabilities(model);
    if (!can.wakeups)
        add_sentence(
            sentences,
            "The trace has no wake-up events, so it cannot tell who or what ended a wait.");
    else if (!can.wakers)
        add_sentence(sentences, "The trace has sched_wakeup but not sched_waking, so a wake-up "
                                "from another CPU may hide its waker.");
    if (trace->scoped && !trace->has_wake_causes)
        add_sentence(sentences, "Only some tasks were recorded, so what the others did is missing. "
                                "Record with perf's -a, or at least --switch-events.");
}

static void describe_focus(GPtrArray *sentences, const Report *report)
{
    const Focus *focus = report->focus;
    const Blame *blame = report->blame;
    const Model *model = report->session->model;
    if (focus->guessed)
        add_sentence(
            sentences,
            "The trace does not say what was recorded, so %s is a guess. --focus picks another.",
            focus->name);
    if (focus->instead_of)
        add_sentence(sentences,
                     "The recorded command, %s, only waited, so this is about %s. --focus %s "
                     "explains the command.",
                     focus->instead_of, focus->name, focus->instead_of);
    if (blame->stand_in != NO_THREAD)
        add_sentence(sentences,
                     "%s was still going when the trace ended, so its last %s follow its busiest "
                     "thread, %s. --focus picks another.",
                     focus->name, format_duration(blame->stand_in_ns).text,
                     model_thread(model, blame->stand_in)->name);
    for (guint i = 0; i < focus->threads->len; i++) {
        if (model_thread(model, g_array_index(focus->threads, ThreadId, i))->role !=
            ROLE_GO_SCHEDULER)
            continue;
        add_sentence(sentences, "Goroutines wait inside Go's runtime, so their own waits are not "
                                "visible. Go's block and mutex profiles show them.");
        break;
    }
}

static void describe_guesses(GPtrArray *sentences, const Report *report)
{
    const Blame *blame = report->blame;
    const Finding *lead = &report->lead;
    int64_t unflagged = blame->rule_ns[RULE_UNFLAGGED_WAKER];
    if (percent_of(unflagged, blame->elapsed) >= WORTH_MENTIONING_PERCENT)
        add_sentence(sentences,
                     "%s of this rests on wake-ups by other programs' threads, which this trace "
                     "cannot tell from interrupts that cut into them.",
                     format_duration(unflagged).text);
    if (percent_of(lead->guessed_ns, lead->ns) >= GUESSED_PERCENT &&
        lead->guess != RULE_BUSIEST_THREAD)
        add_sentence(sentences,
                     "The verdict rests on a guess for %s: that %s. --explain lists the rules.",
                     format_duration(lead->guessed_ns).text, rules[lead->guess].assumption);
    const Prediction *saving = report->remedy ? &report->remedy->prediction : NULL;
    if (!saving || percent_of(saving->high - saving->low, blame->elapsed) < WIDE_RANGE_PERCENT)
        return;
    for (RuleId rule = 0; rule < RULE_COUNT; rule++) {
        if (rules[rule].confidence == CONFIDENCE_GUESS &&
            percent_of(predictor_rule_ns(report->predictor, rule), blame->elapsed) >=
                GUESSED_PERCENT)
            add_sentence(sentences, "The saving rests on a guess: that %s.",
                         rules[rule].assumption);
    }
}

GPtrArray *trust_sentences(const Report *report)
{
    GPtrArray *sentences = describe_completeness(report);
    describe_missing_events(sentences, report->session->model);
    describe_focus(sentences, report);
    describe_guesses(sentences, report);
    if (report->tails)
        add_request_notes(sentences, report->tails);
    else
        explain_unnamed_code(report->blame, sentences);
    for (guint i = 0; i < report->blame->notes->len; i++)
        add_sentence(sentences, "%s", (const char *)report->blame->notes->pdata[i]);
    add_vm_caveats(sentences, report);
    return sentences;
}
