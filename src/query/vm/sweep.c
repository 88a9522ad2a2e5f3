#include "query/vm/sweep.h"

/* vCPUs of equal rank take turns, so that each gets its share. A prime keeps the turns out of step
 * with the scheduler's slices. */
enum { TURNS = 10007 };

typedef struct {
    PhaseCursor cursor;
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
    lane->phase = phase_at(&lane->cursor, time);
    if (sweep->ranks[lane->phase.rank] == old_rank)
        return;
    ((Lane *)old_rank->pdata[old_rank->len - 1])->slot = lane->slot;
    g_ptr_array_remove_index_fast(old_rank, lane->slot);
    join_rank(sweep, lane);
}

static Moment moment_at(const Sweep *sweep, int64_t time, Span whole)
{
    Rank top = RANK_WAITING;
    while (!sweep->ranks[top]->len)
        top--;
    const GPtrArray *equals = sweep->ranks[top];
    const Lane *lane = equals->pdata[0];
    int64_t end = MIN(sweep->heap[0]->phase.end, whole.end);
    if (equals->len > 1 && top > RANK_IDLE) {
        int64_t turn_ns = (whole.end - whole.start) / TURNS + 1;
        int64_t turn = (time - whole.start) / turn_ns;
        lane = equals->pdata[turn % equals->len];
        end = MIN(end, whole.start + (turn + 1) * turn_ns);
    }
    return (Moment){{time, end},
                    lane->cursor.cpu->thread,
                    &lane->phase,
                    top == RANK_WAITING && sweep->ranks[RANK_WORKING]->len};
}

void sweep_vcpus(const WaitGraph *graph, const VmWaits *vm_waits, const GArray *vcpus, Span span,
                 MomentVisitor visit, void *data)
{
    PhaseNames names = phase_names();
    g_autofree Lane *lanes = g_new(Lane, vcpus->len);
    g_autofree Lane **heap = g_new(Lane *, vcpus->len);
    Sweep sweep = {heap, vcpus->len};
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        sweep.ranks[rank] = g_ptr_array_new();
    for (guint i = 0; i < vcpus->len; i++) {
        lanes[i] = (Lane){phase_cursor(graph, vm_waits, g_array_index(vcpus, ThreadId, i), &names),
                          {span.start, RANK_ABSENT}};
        heap[i] = &lanes[i];
        join_rank(&sweep, &lanes[i]);
    }
    for (int64_t time = span.start; time < span.end;) {
        while (heap[0]->phase.end <= time) {
            advance_lane(&sweep, heap[0], time);
            sift_down(&sweep, 0);
        }
        Moment moment = moment_at(&sweep, time, span);
        visit(data, &moment);
        time = moment.span.end;
    }
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        g_ptr_array_unref(sweep.ranks[rank]);
}
