#include "record/tlb/pairing.h"

#include "event/tlb.h"

typedef struct {
    int64_t time;
    int32_t tid;
    uint32_t broadcast;
    TlbKind kind;
    bool startup;
} Request;

typedef struct {
    uint32_t broadcast; /* the one whose remote items it is queueing, or 0 */
    uint32_t resets;    /* how deep it is in cpu_reset() */
    bool committing;    /* its next flush is a queued one: see SITE_COMMIT */
} ThreadState;

struct Pairing {
    QemuLayout *layout;
    int32_t pid;
    bool guest_runs;
    GArray *queues;      /* GQueue of Request, for each vCPU and shape */
    GHashTable *threads; /* tid -> ThreadState */
    uint32_t last_broadcast, lost;
    uint64_t pending, unreadable;
};

static void clear_queue(void *queue)
{
    g_queue_clear_full(queue, g_free);
}

Pairing *pairing_new(QemuLayout *layout, int32_t pid, bool guest_runs)
{
    Pairing *pairing = g_new(Pairing, 1);
    *pairing = (Pairing){
        .layout = layout,
        .pid = pid,
        .guest_runs = guest_runs || !layout->sites[SITE_VM_START],
        .queues = g_array_new(false, true, sizeof(GQueue)),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(pairing->queues, clear_queue);
    return pairing;
}

void pairing_free(Pairing *pairing)
{
    g_array_unref(pairing->queues);
    g_hash_table_unref(pairing->threads);
    g_free(pairing);
}

uint64_t pairing_pending(const Pairing *pairing)
{
    return pairing->pending;
}

uint64_t pairing_unreadable(const Pairing *pairing)
{
    return pairing->unreadable;
}

/* A queue for each shape, because racing threads enqueue in another order than they hit the probe.
 * A swap within one shape changes neither the counts nor the vCPU's total wait. */
static GQueue *queue_of(Pairing *pairing, int32_t vcpu, int shape)
{
    guint index = (guint)(vcpu * SHAPE_COUNT + shape);
    if (index >= pairing->queues->len)
        g_array_set_size(pairing->queues, index + 1);
    return &g_array_index(pairing->queues, GQueue, index);
}

static ThreadState *thread_of(Pairing *pairing, int32_t tid)
{
    ThreadState *thread = g_hash_table_lookup(pairing->threads, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = g_new0(ThreadState, 1);
        g_hash_table_insert(pairing->threads, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static uint64_t address_of(const Pairing *pairing, const ProbeHit *hit, int64_t relative)
{
    return pairing->layout->sites[hit->site] + (uint64_t)relative;
}

static bool is_starting_up(const Pairing *pairing, const ThreadState *thread)
{
    return !pairing->guest_runs || thread->resets;
}

/* A broadcast queues its remote items, and then the origin's, which ends it. */
static uint32_t join_broadcast(Pairing *pairing, ThreadState *thread, TlbKind kind)
{
    if (!thread->broadcast) {
        pairing->last_broadcast = pairing->last_broadcast % UINT32_MAX + 1;
        thread->broadcast = pairing->last_broadcast;
    }
    uint32_t broadcast = thread->broadcast;
    if (kind == TLB_SYNCED_ORIGIN)
        thread->broadcast = 0;
    return broadcast;
}

static int requested_shape(const Pairing *pairing, const ProbeHit *hit)
{
    return qemu_layout_callback_shape(pairing->layout, address_of(pairing, hit, hit->callback));
}

static void take_request(Pairing *pairing, const ProbeHit *hit, ThreadState *thread)
{
    int shape = requested_shape(pairing, hit);
    TlbKind kind = TLB_ASYNC;
    if (hit->site == SITE_QUEUE_SAFE)
        kind = TLB_SYNCED_ORIGIN;
    else if (qemu_layout_is_broadcast(pairing->layout, address_of(pairing, hit, hit->caller)))
        kind = TLB_SYNCED_REMOTE;
    Request request = {
        .time = (int64_t)hit->entered,
        .tid = hit->tid,
        .broadcast = kind == TLB_ASYNC ? 0 : join_broadcast(pairing, thread, kind),
        .kind = kind,
        .startup = is_starting_up(pairing, thread),
    };
    g_queue_push_tail(queue_of(pairing, hit->vcpu, shape), g_memdup2(&request, sizeof request));
    pairing->pending++;
}

static void match_request(Pairing *pairing, TlbFlush *flush)
{
    GQueue *queue = queue_of(pairing, flush->vcpu, flush->shape);
    Request *request = g_queue_peek_head(queue);
    if (!request || request->time > flush->started) {
        flush->kind = TLB_ASYNC;
        flush->requested = -1;
        flush->requester = NO_TID;
        return;
    }
    flush->kind = request->kind;
    flush->requested = request->time;
    flush->requester = request->tid;
    flush->broadcast = request->broadcast;
    flush->startup = request->startup;
    g_free(g_queue_pop_head(queue));
    pairing->pending--;
}

static Event finish_flush(Pairing *pairing, const ProbeHit *hit, ThreadState *thread)
{
    TlbFlush flush = {
        .requested = (int64_t)hit->entered,
        .started = (int64_t)hit->entered,
        .vcpu = hit->vcpu,
        .requester = hit->tid,
        .mmu_mask = hit->mmu_mask,
        .kind = TLB_SELF,
        .shape = hit->site,
        .startup = is_starting_up(pairing, thread),
    };
    if (thread->committing ||
        qemu_layout_is_queued_work(pairing->layout, address_of(pairing, hit, hit->caller)))
        match_request(pairing, &flush);
    thread->committing = false;
    return (Event){.time = (int64_t)hit->returned,
                   .tid = hit->tid,
                   .tgid = pairing->pid,
                   .cpu = hit->cpu < MAX_CPUS ? hit->cpu : NO_CPU,
                   .kind = EVENT_TLB,
                   .context = CONTEXT_TASK,
                   .tlb = flush};
}

/* A request whose work was lost would lengthen every later wait of its vCPU. */
static void forget_after_loss(Pairing *pairing)
{
    g_array_set_size(pairing->queues, 0);
    g_hash_table_remove_all(pairing->threads);
    pairing->pending = 0;
}

bool pairing_take(Pairing *pairing, const ProbeHit *hit, Event *event)
{
    if ((int32_t)(hit->lost - pairing->lost) > 0) {
        pairing->lost = hit->lost;
        forget_after_loss(pairing);
    }
    bool is_request = hit->site == SITE_QUEUE || hit->site == SITE_QUEUE_SAFE;
    if (is_request && requested_shape(pairing, hit) == NO_SHAPE)
        return false;
    ThreadState *thread = thread_of(pairing, hit->tid);
    if (hit->site == SITE_VM_START) {
        pairing->guest_runs = true;
    } else if (hit->site == SITE_RESET) {
        if (!hit->returned)
            thread->resets++;
        else if (thread->resets)
            thread->resets--;
    } else if (hit->vcpu < 0 || hit->vcpu >= MAX_VCPUS) {
        pairing->unreadable++;
        forget_after_loss(pairing);
    } else if (hit->site == SITE_COMMIT) {
        thread->committing =
            qemu_layout_is_queued_work(pairing->layout, address_of(pairing, hit, hit->caller));
    } else if (is_request) {
        take_request(pairing, hit, thread);
    } else {
        *event = finish_flush(pairing, hit, thread);
        return true;
    }
    return false;
}
