#include "query/profile/weights.h"

#include <math.h>

/* A pool's time on a CPU, and the samples that are to share it. */
typedef struct {
    int64_t ran;
    Amount sampled;
    int64_t shared;        /* the part of `ran` that they stand for */
    int64_t seen, granted; /* of `sampled` and of `shared`, so far */
} Share;

/* Samples of a known length cannot stand for much more than it, beyond what chance explains: the
 * rest was not sampled, as the kernel's time is not by cpu-clock:u. */
static int64_t time_to_share(const Share *share, bool sampled_is_ns)
{
    if (share->sampled.count == 0)
        return 0;
    double plausible =
        (double)share->sampled.weight * (1.1 + 3 / sqrt((double)share->sampled.count));
    return sampled_is_ns && (double)share->ran > plausible ? share->sampled.weight : share->ran;
}

static Share *share_out(const Tally *tally, const Plan *plan, const ThreadId *pools,
                        uint32_t threads)
{
    Share *shares = g_new0(Share, threads);
    for (uint32_t i = 0; i < tally->keys.count; i++) {
        const TallyKey *key = tally_key(tally, i);
        if (key->thread == NO_THREAD)
            continue;
        if (tally_key_is_run(key))
            shares[pools[key->thread]].ran += tally_amount(tally, i).weight;
        else if (tally_key_is_sample(key) && key->source == plan->source)
            amount_add(&shares[pools[key->thread]].sampled, tally_amount(tally, i));
    }
    for (uint32_t i = 0; i < threads; i++)
        shares[i].shared = time_to_share(&shares[i], plan->source_is_ns);
    return shares;
}

/* Rounds the running sum, so that the parts add up exactly. */
static int64_t grant(Share *share, int64_t weight)
{
    share->seen += MIN(weight, share->sampled.weight - share->seen);
    double part = (double)share->seen / (double)share->sampled.weight;
    int64_t due = part < 1 ? (int64_t)(part * (double)share->shared) : share->shared;
    int64_t more = CLAMP(due, share->granted, share->shared) - share->granted;
    share->granted += more;
    return more;
}

static int64_t take_unshared(Share *share)
{
    int64_t rest = share->ran - share->shared;
    share->ran = share->shared;
    return rest;
}

static int64_t weight_of(const TallyKey *key, int64_t weight, const Plan *plan,
                         const ThreadId *pools, Share *shares)
{
    Share *share = plan->spread && key->thread != NO_THREAD ? &shares[pools[key->thread]] : NULL;
    if (tally_key_is_run(key))
        return share ? take_unshared(share) : 0;
    if (plan->totals && key->activity == ACTIVITY_UNKNOWN)
        return 0;
    if (key->kind == TALLY_OVERHANG)
        return weight <= plan->max_overhang ? weight : 0;
    if (!tally_key_is_sample(key))
        return weight;
    if (key->source != plan->source)
        return 0;
    return !plan->spread ? weight : share ? grant(share, weight) : 0;
}

int64_t *weigh(const Tally *tally, const Plan *plan, const ThreadId *pools, uint32_t threads)
{
    g_autofree Share *shares = share_out(tally, plan, pools, threads);
    int64_t *weights = g_new(int64_t, tally->keys.count);
    for (uint32_t i = 0; i < tally->keys.count; i++)
        weights[i] =
            weight_of(tally_key(tally, i), tally_amount(tally, i).weight, plan, pools, shares);
    return weights;
}
