/* Tells waits of a fixed length from waits that end on a schedule: a frame timer, a saturated disk,
 * a stream of packets. Getting to the second kind sooner only makes it longer. */
#include "graph/dependencies.h"

#include "base/compare.h"
#include "graph/infer/thresholds.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Span waits[MAX_PERIODIC_WAITS];
    uint32_t count;
} Sample;

static double median(int64_t *times, uint32_t count)
{
    qsort(times, count, sizeof *times, compare_times);
    uint32_t middle = count / 2;
    return times[middle];
}

/* How far a wait's end is from halfway between the ends `lag` waits before and after it. */
static double drift(const Sample *sample, uint32_t lag)
{
    int64_t bends[MAX_PERIODIC_WAITS];
    uint32_t count = sample->count - 2 * lag;
    for (uint32_t i = 0; i < count; i++) {
        const Span *middle = &sample->waits[i + lag];
        bends[i] = llabs((middle[lag].end - middle->end) - (middle->end - sample->waits[i].end));
    }
    return median(bends, count);
}

static double length_jitter(const Sample *sample)
{
    int64_t changes[MAX_PERIODIC_WAITS];
    for (uint32_t i = 0; i + 1 < sample->count; i++) {
        const Span *wait = &sample->waits[i];
        changes[i] = llabs((wait[1].end - wait[1].start) - (wait->end - wait->start));
    }
    return median(changes, sample->count - 1);
}

/* On a schedule, errors do not add up: the drift at any lag is at most the jitter of the lengths.
 * With fixed lengths it is at least the square root of the lag times that. The line between the
 * two is their geometric mean. */
static unsigned assumed_periodic(const Sample *sample, CauseKind kind)
{
    unsigned unsure = kind == CAUSE_NETWORK ? IN_MOST : 0;
    if (sample->count < MIN_PERIODIC_WAITS)
        return unsure;
    const Span *last = &sample->waits[sample->count - 1];
    double period = (double)(last->end - sample->waits->end) / (sample->count - 1);
    if (drift(sample, 1) > period / REGULAR_PERIOD_PART)
        return unsure;
    uint32_t lag = MIN(sample->count / 4, MAX_LAG);
    double jitter = length_jitter(sample);
    double drifted = drift(sample, lag);
    if (drifted < jitter / 2)
        return IN_ALL;
    if (drifted < jitter * pow(lag, 0.25))
        return kind == CAUSE_TIMER ? IN_LIKELY | IN_MOST : IN_MOST;
    return unsure;
}

static void find_period(Dependencies *deps, ReplayThread *replayed)
{
    static const struct {
        WakeKind wake;
        CauseKind kind;
    } sources[] = {{WAKE_TIMER, CAUSE_TIMER},
                   {WAKE_DISK, CAUSE_DISK},
                   {WAKE_NETWORK, CAUSE_NETWORK},
                   {WAKE_INTERRUPT, CAUSE_INTERRUPT}};
    Sample samples[G_N_ELEMENTS(sources)];
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        samples[i].count = 0;
    const HistorySlice *slice = (HistorySlice *)replayed->slices->data;
    for (uint32_t index = slice->first; index <= slice->last; index++) {
        Interval wait = slice_interval(deps, replayed, slice, index);
        for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
            if (wait.wake == sources[i].wake && samples[i].count < MAX_PERIODIC_WAITS)
                samples[i].waits[samples[i].count++] = (Span){wait.start, wait.end};
        }
    }
    /* A thread keeps one schedule, and its timer is the likeliest to set it. */
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        replayed->periodic[sources[i].kind] = assumed_periodic(&samples[i], sources[i].kind);
        for (uint32_t n = 0;
             replayed->periodic[sources[i].kind] & IN_LIKELY && n < samples[i].count; n++)
            deps->rule_ns[RULE_PERIODIC_WAIT] +=
                samples[i].waits[n].end - samples[i].waits[n].start;
        if (replayed->periodic[sources[i].kind])
            return;
    }
}

void infer_periodic_waits(Dependencies *deps)
{
    for (uint32_t i = 0; i < deps->threads->len; i++) {
        ReplayThread *replayed = deps->threads->pdata[i];
        if (replayed->outside_waits >= MIN_PERIODIC_WAITS)
            find_period(deps, replayed);
    }
}
