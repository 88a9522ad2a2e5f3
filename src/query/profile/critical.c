#include "query/profile/critical.h"

#include "base/intern.h"

static int compare_moments(ThreadId a, int64_t a_time, ThreadId b, int64_t b_time)
{
    return a != b ? (a > b) - (a < b) : (a_time > b_time) - (a_time < b_time);
}

static int compare_steps(const void *left, const void *right)
{
    const BlameStep *a = left;
    const BlameStep *b = right;
    return compare_moments(a->thread, a->start, b->thread, b->start);
}

static int compare_samples(const void *left, const void *right)
{
    const KeptSample *a = left;
    const KeptSample *b = right;
    return compare_moments(a->thread, a->time, b->thread, b->time);
}

const char *cause_remark(CauseKind kind, const char *name)
{
    return intern_printf("[%s: %s]", cause_kind_name(kind), name);
}

/* By BlamedCause.id; NULL for a thread's own computing. */
static GPtrArray *cause_remarks(const Blame *blame)
{
    GPtrArray *remarks = g_ptr_array_new();
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        g_ptr_array_set_size(remarks, (int)MAX(remarks->len, cause->id + 1));
        if (cause->kind != CAUSE_CPU)
            remarks->pdata[cause->id] = (void *)cause_remark(cause->kind, cause->name);
    }
    return remarks;
}

/* What of the step lies outside its thread's intervals is counted as unknown. */
static void tally_step(Tally *tally, const History *history, const BlameStep *step,
                       const char *cause)
{
    Span span = {step->start, step->end};
    Interval unseen = {step->start, step->end, .thread = step->thread, .state = STATE_UNKNOWN};
    uint32_t count = history_count(history, step->thread);
    for (uint32_t i = count ? history_find(history, step->thread, span.start) : 0; i < count; i++) {
        Interval interval = history_interval(history, step->thread, i);
        if (interval.start >= span.end)
            break;
        tally_interval(tally, &interval, span, cause);
        unseen.end -= MAX(0, MIN(interval.end, span.end) - MAX(interval.start, span.start));
    }
    tally_interval(tally, &unseen, span, cause);
}

/* One wait, where the loop last slept: what it did in between was for other requests. */
static void tally_set_aside(Tally *tally, const History *history, const BlameStep *step,
                            const char *cause)
{
    Interval wait = {step->start, step->end, .thread = step->thread, .state = STATE_SLEEP,
                     .site = step->site};
    for (uint32_t i = history_count_before(history, step->thread, step->end, UINT32_MAX);
         i-- > 0 && !wait.stack;) {
        Interval interval = history_interval(history, step->thread, i);
        if (interval.end <= step->start)
            break;
        wait.stack = interval.state == STATE_SLEEP ? interval.stack : 0;
    }
    tally_interval(tally, &wait, (Span){step->start, step->end}, cause);
}

void tally_critical_path(Tally *tally, const Session *session, const Focus *focus, GArray *samples)
{
    g_autoptr(Blame) blame = session_blame(session, focus, WITH_STEPS);
    GArray *steps = blame->steps;
    g_autoptr(GPtrArray) remarks = cause_remarks(blame);
    g_array_sort(steps, compare_steps);
    g_array_sort(samples, compare_samples);
    guint next = 0;
    for (guint i = 0; i < steps->len; i++) {
        const BlameStep *step = &g_array_index(steps, BlameStep, i);
        const char *cause = step->cause < remarks->len ? remarks->pdata[step->cause] : NULL;
        if (step->is_set_aside)
            tally_set_aside(tally, session->history, step, cause);
        else
            tally_step(tally, session->history, step, cause);
        for (; next < samples->len; next++) {
            const KeptSample *sample = &g_array_index(samples, KeptSample, next);
            if (compare_moments(sample->thread, sample->time, step->thread, step->end) >= 0)
                break;
            if (!cause && sample->thread == step->thread && sample->time >= step->start)
                tally_sample(tally, sample->thread, NULL, sample->stack, sample->source,
                             sample->period);
        }
    }
}
