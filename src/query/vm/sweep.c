#include "query/vm/sweep.h"

typedef struct {
    Phase phase;
    guint slot; /* in its rank's array */
} Lane;

typedef struct {
    Lane **heap; /* the phase that ends first is on top */
    guint count;
    GPtrArray *ranks[RANK_COUNT]; /* Lane */
} Sweep;

static void sift_down(Sweep *sweep, guint index)
{
    Lane **heap = sweep->heap, *lane = heap[index];
    for (guint child; (child = 2 * index + 1) < sweep->count; index = child) {
        child += child + 1 < sweep->count && heap[child + 1]->phase.end < heap[child]->phase.end;
        if (heap[child]->phase.end >= lane->phase.end)
            break;
        heap[index] = heap[child];
    }
    heap[index] = lane;
}

static void join_rank(Sweep *sweep, Lane *lane)
{
    GPtrArray *rank = sweep->ranks[lane->phase.rank];
    lane->slot = rank->len;
    g_ptr_array_add(rank, lane);
}

static void advance_lane(Sweep *sweep, Lane *lane, int64_t time)
{
    GPtrArray *old_rank = sweep->ranks[lane->phase.rank];
    phase_advance(&lane->phase, time);
    if (sweep->ranks[lane->phase.rank] == old_rank)
        return;
    ((Lane *)old_rank->pdata[old_rank->len - 1])->slot = lane->slot;
    g_ptr_array_remove_index_fast(old_rank, lane->slot);
    join_rank(sweep, lane);
}

static Moment moment_at(const Sweep *sweep, int64_t time, Span whole, const MomentVisitor *visitor)
{
    Rank top = RANK_WAITING;
    while (!sweep->ranks[top]->len)
        top--;
    const GPtrArray *equals = sweep->ranks[top];
    const Lane *lane = equals->pdata[0];
    int64_t end = MIN(sweep->heap[0]->phase.end, whole.end);
    if (equals->len > 1 && top > RANK_IDLE) {
        int64_t turn_ns = (whole.end - whole.start) / visitor->turns + 1;
        int64_t turn = (time - whole.start) / turn_ns;
        lane = equals->pdata[turn % equals->len];
        end = MIN(end, whole.start + (turn + 1) * turn_ns);
    }
    Cause cause = phase_cause(&lane->phase, time, visitor->detail, &end);
    return (Moment){
        {time, end}, &lane->phase, cause, top == RANK_WAITING && sweep->ranks[RANK_WORKING]->len};
}

void sweep_vcpus(const WaitGraph *graph, const Query *query, MomentVisitor visitor)
{
    g_autofree Lane *lanes = g_new(Lane, query->count);
    g_autofree Lane **heap = g_new(Lane *, query->count);
    Sweep sweep = {heap, query->count};
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        sweep.ranks[rank] = g_ptr_array_new();
    for (guint i = 0; i < query->count; i++) {
        lanes[i] = (Lane){phase_before_start(graph, query->threads[i])};
        heap[i] = &lanes[i];
        join_rank(&sweep, &lanes[i]);
    }
    for (int64_t time = query->span.start; time < query->span.end;) {
        while (heap[0]->phase.end <= time) {
            advance_lane(&sweep, heap[0], time);
            sift_down(&sweep, 0);
        }
        Moment moment = moment_at(&sweep, time, query->span, &visitor);
        visitor.visit(visitor.data, &moment);
        time = moment.span.end;
    }
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        g_ptr_array_unref(sweep.ranks[rank]);
}
