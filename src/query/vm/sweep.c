#include "query/vm/sweep.h"

enum { FEW_EQUALS = 8 };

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

static void visit_share(const Sweep *sweep, const Lane *lane, Span span, Sharing *sharing,
                        const MomentVisitor *visitor)
{
    bool others_work = lane->phase.rank == RANK_WAITING && sweep->ranks[RANK_WORKING]->len;
    for (int64_t time = span.start, end; time < span.end; time = end) {
        end = span.end;
        Cause cause = phase_cause(&lane->phase, time, visitor->detail, &end);
        visitor->visit(visitor->data,
                       &(Moment){{time, end}, &lane->phase, cause, others_work, *sharing});
        *sharing = *sharing ? LATER_SHARE : NOT_SHARED;
    }
}

/* Visits the moments from `time` until a phase or the turn ends, and gives that end. */
static int64_t visit_from(const Sweep *sweep, int64_t time, Span whole,
                          const MomentVisitor *visitor)
{
    Rank top = RANK_WAITING;
    while (!sweep->ranks[top]->len)
        top--;
    void *const *equals = sweep->ranks[top]->pdata;
    guint count = top > RANK_IDLE ? sweep->ranks[top]->len : 1;
    Sharing sharing = count > 1 ? FIRST_SHARE : NOT_SHARED;
    int64_t end = MIN(sweep->heap[0]->phase.end, whole.end);
    if (sharing) {
        int64_t turn_ns = (whole.end - whole.start) / visitor->turns + 1;
        int64_t turn = (time - whole.start) / turn_ns;
        end = MIN(end, whole.start + (turn + 1) * turn_ns);
        if (count > FEW_EQUALS) {
            equals += turn % count;
            count = 1;
        }
    }
    for (guint i = 0; i < count; i++) {
        Span share = {time, time + (end - time) / (count - i)};
        visit_share(sweep, equals[i], share, &sharing, visitor);
        time = share.end;
    }
    return end;
}

void sweep_vcpus(const WaitGraph *graph, const Query *query, MomentVisitor visitor)
{
    g_autofree Lane *lanes = g_new(Lane, query->count);
    g_autofree Lane **heap = g_new(Lane *, query->count);
    g_autofree uint32_t *near_turns = g_new0(uint32_t, model_trace(graph_model(graph))->cpus);
    Sweep sweep = {heap, query->count};
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        sweep.ranks[rank] = g_ptr_array_new();
    for (guint i = 0; i < query->count; i++) {
        lanes[i] = (Lane){phase_before_start(graph, query->threads[i])};
        lanes[i].phase.near_turns = near_turns;
        heap[i] = &lanes[i];
        join_rank(&sweep, &lanes[i]);
    }
    for (int64_t time = query->span.start; time < query->span.end;) {
        while (heap[0]->phase.end <= time) {
            advance_lane(&sweep, heap[0], time);
            sift_down(&sweep, 0);
        }
        time = visit_from(&sweep, time, query->span, &visitor);
    }
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        g_ptr_array_unref(sweep.ranks[rank]);
}
