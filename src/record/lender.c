#include "record/lender.h"

static int32_t clamp_ns(int64_t ns)
{
    return (int32_t)CLAMP(ns, 0, INT32_MAX / 2);
}

static void drop_first(Lender *lender)
{
    lender->first = (lender->first + 1) % MAX_LOANS;
    lender->count--;
}

void lender_add(Lender *lender, StackId stack, int64_t ns)
{
    if (lender->count == MAX_LOANS)
        drop_first(lender);
    unsigned last = (lender->first + lender->count++) % MAX_LOANS;
    lender->loans[last].stack = stack;
    lender->loans[last].ns_left = clamp_ns(ns);
}

StackId lender_lend(Lender *lender, int64_t ns)
{
    /* The next sample makes up for what the last wait of this one took too much. */
    while (lender->count > 1 && lender->loans[lender->first].ns_left <= 0) {
        int32_t overdrawn = lender->loans[lender->first].ns_left;
        drop_first(lender);
        lender->loans[lender->first].ns_left += overdrawn;
    }
    if (lender->loans[lender->first].ns_left > 0)
        lender->loans[lender->first].ns_left -= clamp_ns(ns);
    return lender->loans[lender->first].stack;
}
