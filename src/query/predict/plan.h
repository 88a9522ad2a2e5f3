/* What each thread would do with some changes made, as steps for the simulator. */
#pragma once

#include "graph/dependencies.h"
#include "query/change.h"

/* The thread computes for `work`, acts, and then is off the CPUs for `delay`. Nanoseconds. */
typedef struct {
    float work, delay;
    Action action;
} Step;

typedef struct {
    const ReplayThread *replayed;
    GArray *steps;
    uint8_t required; /* the assumptions under which the run lasts until this thread has ended */
    double weight;    /* the factor on the time that it keeps others off a CPU */
    double speed[ASSUMPTIONS_COUNT]; /* the factor on its steps' work */
    Cause main_delay;                /* what most of its delays are owed to */
    double overlapped; /* the least that its sleeps take, if its connections need not take turns */
} ThreadPlan;

typedef struct {
    const Dependencies *deps;
    GArray *threads; /* ThreadPlan */
    double queueing; /* the factor on all waiting for a CPU */
} Plan;

Plan *plan_new(Dependencies *deps, const Change *changes, size_t count);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

typedef struct {
    int64_t elapsed; /* -1 if the threads wait for each other, which only a damaged trace causes */
    Cause pace;      /* what most of the simulated critical path is owed to */
} Outcome;

/* Several threads may simulate one plan at once. */
Outcome simulate(const Plan *plan, Assumptions assumptions);

/* Finds the candidate with most of the weight, if one has most, in constant memory. */
typedef struct {
    uint64_t candidate;
    double lead;
} MajorityVote;

/* Returns whether `candidate` leads now. */
static inline bool majority_vote(MajorityVote *vote, uint64_t candidate, double weight)
{
    vote->lead += vote->candidate == candidate ? weight : -weight;
    if (vote->lead < 0)
        *vote = (MajorityVote){candidate, -vote->lead};
    return vote->candidate == candidate;
}
