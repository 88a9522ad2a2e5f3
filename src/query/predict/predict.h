/* What a query's threads would take if some changes were made.
 *
 * Subtracting a cause's share is wrong as soon as something else becomes the limit, so the run is
 * simulated again: each thread does the work that it did and waits for the same wake-ups. No real
 * scheduler is as even as the simulator's, so the run is also simulated unchanged, and the estimate
 * is the real time multiplied by the ratio of the two. docs/what-if.md has the method. */
#pragma once

#include "query/change.h"

typedef struct {
    int64_t elapsed;
    int64_t low, high; /* the range that the trace leaves open, which includes `elapsed` */
    Cause pace; /* what would take most of that time; its name is NULL if that is not known */
} Prediction;

/* Keeps what one prediction works out for the next. */
typedef struct Predictor Predictor;

/* `query`'s threads outlive it. */
Predictor *predictor_new(const WaitGraph *graph, const Query *query);
void predictor_free(Predictor *predictor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Predictor, predictor_free)

/* Linear in the intervals that the query depends on. If no change applies, the result is exactly
 * the query's span. */
Prediction predict(Predictor *predictor, const Change *changes, size_t count);

/* The threads' time that a rule bore on in the predictions so far. */
int64_t predictor_rule_ns(const Predictor *predictor, RuleId rule);
