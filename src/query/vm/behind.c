#include "query/vm/behind.h"

typedef struct {
    const BehindScaler *scaler;
    const Cause *wait;
    double ns;
} Sum;

static void add_step(void *data, const PathStep *step)
{
    Sum *sum = data;
    double ns = (double)(step->span.end - step->span.start);
    for (size_t i = 0; i < sum->scaler->count; i++) {
        const Change *change = &sum->scaler->changes[i];
        if (change_covers(change, &step->cause) && !change_covers(change, sum->wait))
            ns *= change->factor;
    }
    sum->ns += ns;
}

double factor_behind(const BehindScaler *scaler, const Cause *wait, ThreadId thread, Span span)
{
    Sum sum = {scaler, wait};
    if (!scaler->count)
        return 1;
    path_walk(scaler->walker, &(Query){&thread, 1, thread, span},
              (PathVisitor){add_step, .data = &sum});
    return sum.ns / (double)(span.end - span.start);
}
