#include "query/path.h"

#include "base/intern.h"
#include "base/units.h"
#include "query/wait_cause.h"
#include "query/witnesses.h"

enum {
    BRIEF_WAIT_RATIO = 20,    /* a wait this many times shorter than the work before it is brief */
    BRIEF_WAIT_LOOKBACK = 48, /* intervals */
    MAX_IDLE_HOPS = 256,      /* more than this at one instant is a cycle, which ties can make */
};

/* A thread that the walk has moved to because the one below it waited for it. */
typedef struct {
    ThreadId thread;
    uint32_t wait;  /* the index of that wait in the history of the thread below */
    int64_t needed; /* when that wait began; before it, this thread is followed on trust */
    int64_t floor;  /* the walk goes back to the threads below here at the latest */
    bool trusted;   /* the decision at `needed` has been made */
    bool for_io;
} Link;

typedef struct {
    uint32_t remaining; /* its intervals from here on are behind the walk */
    uint32_t depth;     /* in the chain, plus one; 0 if it is not there */
    bool in_focus;
} Visit;

typedef struct {
    const Model *model;
    const History *history;
    const Focus *focus;
    Diagnosis *diagnosis;
    Witnesses witnesses;
    Visit *visits;        /* by thread */
    uint32_t *turns_left; /* by CPU */
    GArray *chain;        /* Link */
    GArray *by_end;       /* the focus's threads that may yet be needed to go on from */
    int64_t now;          /* only ever moves back */
    uint32_t idle_hops;
    int64_t guessed_ns;
    const char *nobody; /* holds a CPU between its turns */
} Walk;

static Link *link_at(const Walk *walk, uint32_t depth)
{
    return &g_array_index(walk->chain, Link, depth);
}

static Link *top(const Walk *walk)
{
    return link_at(walk, walk->chain->len - 1);
}

static void shorten_chain(Walk *walk, uint32_t length)
{
    for (uint32_t depth = length; depth < walk->chain->len; depth++)
        walk->visits[link_at(walk, depth)->thread].depth = 0;
    g_array_set_size(walk->chain, length);
}

/* A thread is in the chain once, so the chain is never longer than there are threads. */
static void move_to(Walk *walk, Link link)
{
    Visit *visit = &walk->visits[link.thread];
    walk->idle_hops++;
    if (visit->depth) {
        shorten_chain(walk, visit->depth);
        return;
    }
    g_array_append_val(walk->chain, link);
    visit->depth = walk->chain->len;
}

static const char *name_now(const Walk *walk, ThreadId thread)
{
    return thread_name_at(model_thread(walk->model, thread), walk->now - 1);
}

static void add_to_chain(const Walk *walk, Chain *chain, ThreadId thread)
{
    const char *name = name_now(walk, thread);
    if (chain->length == 0 || chain->names[chain->length - 1] != name)
        chain->names[chain->length++] = name;
}

/* From the focus's first thread, through those that are waiting now. A long chain keeps its ends.
 */
static void copy_chain(const Walk *walk, Chain *chain)
{
    enum { ENDS = MAX_CHAIN / 2 - 1 };
    uint32_t length = walk->chain->len;
    chain->length = 0;
    const Thread *first = model_thread(walk->model, link_at(walk, 0)->thread);
    if (first->parent != NO_THREAD && walk->visits[first->parent].in_focus)
        add_to_chain(walk, chain, walk->focus->root);
    for (uint32_t depth = 0; depth < length; depth++) {
        if (depth == ENDS && length > 2 * ENDS) {
            chain->names[chain->length++] = intern_string("...");
            depth = length - ENDS;
        }
        if (depth == 0 || depth + 1 == length || link_at(walk, depth + 1)->needed < walk->now)
            add_to_chain(walk, chain, link_at(walk, depth)->thread);
    }
}

/* Gives the time back to `since` to a cause. */
static void charge(Walk *walk, CauseName name, int64_t since, StackId stack)
{
    if (since >= walk->now)
        return;
    ThreadId thread = top(walk)->thread;
    const Cause *cause =
        diagnosis_charge(walk->diagnosis, name.kind, name.name, thread, (Span){since, walk->now});
    Chain *chain =
        witnesses_add(&walk->witnesses, cause, name_now(walk, thread), stack, walk->now - since);
    if (chain)
        copy_chain(walk, chain);
    walk->now = since;
    walk->idle_hops = 0;
}

static void charge_unknown(Walk *walk, const char *why, int64_t since)
{
    charge(walk, (CauseName){CAUSE_UNKNOWN, intern_string(why)}, since, 0);
}

static void charge_running(Walk *walk, ThreadId id, int64_t since)
{
    const Thread *thread = model_thread(walk->model, id);
    while (walk->now > since) {
        Naming naming = thread_naming_at(thread, walk->now - 1);
        charge(walk, (CauseName){CAUSE_CPU, naming.name}, MAX(since, naming.since), 0);
    }
}

static void charge_cpu_holders(Walk *walk, const Interval *queued, int64_t since)
{
    CauseName nobody = {CAUSE_RUNQUEUE, walk->nobody};
    if (queued->cpu >= model_trace(walk->model)->cpus) {
        charge(walk, (CauseName){CAUSE_RUNQUEUE, intern_string("<unnamed>")}, since, 0);
        return;
    }
    for (uint32_t *left = &walk->turns_left[queued->cpu]; *left && walk->now > since;) {
        Turn turn = history_turn(walk->history, queued->cpu, *left - 1);
        if (turn.start >= walk->now) {
            --*left;
            continue;
        }
        charge(walk, nobody, MAX(turn.end, since), 0);
        charge(walk, (CauseName){CAUSE_RUNQUEUE, name_now(walk, turn.thread)},
               MAX(turn.start, since), 0);
    }
    charge(walk, nobody, since, 0);
}

/* Finds the thread's interval that holds the moment before `now`. */
static bool find_interval(Walk *walk, ThreadId thread, Interval *interval)
{
    for (uint32_t *remaining = &walk->visits[thread].remaining; *remaining; --*remaining) {
        *interval = history_interval(walk->history, thread, *remaining - 1);
        if (interval->start >= walk->now)
            continue;
        if (interval->flags & INTERVAL_GUESSED_WAKER)
            *interval = reviewed_interval(walk->history, thread, *remaining - 1);
        return true;
    }
    return false;
}

static bool waited_for_focus(const Walk *walk, const Interval *interval)
{
    return interval->wake == WAKE_THREAD && walk->visits[interval->other].in_focus;
}

/* Whether the sleeper had mostly been about its own business, as when it meets a lock or collects
 * workers that it has just told to stop. Then its own past, not its waker's, set the pace. */
static bool was_brief(const Walk *walk, ThreadId sleeper, uint32_t wait)
{
    int64_t own = 0;
    int64_t waited = 0;
    for (uint32_t back = 0; back <= MIN(wait, BRIEF_WAIT_LOOKBACK); back++) {
        Interval interval = history_interval(walk->history, sleeper, wait - back);
        *(waited_for_focus(walk, &interval) ? &waited : &own) += interval.end - interval.start;
        if (own / BRIEF_WAIT_RATIO > waited)
            return true;
    }
    return false;
}

/* Whether to stay with a waker in the time before it was waited for. */
static bool stays(Walk *walk, const Interval *interval)
{
    Link *link = top(walk);
    if (!link->trusted && was_brief(walk, link_at(walk, walk->chain->len - 2)->thread, link->wait))
        return false;
    link->trusted = true;
    /* A thread that wakes on a timer or for outsiders may only have been looking for work. */
    bool idled = interval->end <= link->needed && interval->state == STATE_SLEEP &&
                 interval->wake != WAKE_DISK && !waited_for_focus(walk, interval);
    return !idled && interval->state != STATE_UNKNOWN;
}

static void follow_waker(Walk *walk, const Interval *wait)
{
    const Link *sleeper = top(walk);
    bool inside = walk->visits[wait->other].in_focus && walk->visits[wait->thread].in_focus;
    if (!walk->visits[wait->other].in_focus && walk->visits[wait->thread].in_focus &&
        (wait->flags & INTERVAL_GUESSED_WAKER))
        walk->guessed_ns += walk->now - MAX(wait->start, sleeper->floor);
    move_to(walk, (Link){.thread = wait->other,
                         .wait = walk->visits[wait->thread].remaining - 1,
                         .needed = wait->start,
                         .floor = inside ? sleeper->floor : MAX(sleeper->floor, wait->start),
                         .for_io = !inside && (sleeper->for_io || wait->flags & INTERVAL_IOWAIT)});
}

static void explain_wait(Walk *walk, Interval wait, int64_t since)
{
    bool waited_throughout =
        wait.state != STATE_UNKNOWN ||
        (wait.flags & (INTERVAL_OPEN_START | INTERVAL_GAP)) == INTERVAL_OPEN_START;
    if (wait.wake == WAKE_THREAD && wait.other != wait.thread && waited_throughout &&
        walk->idle_hops < MAX_IDLE_HOPS) {
        follow_waker(walk, &wait);
        return;
    }
    /* The worker that finishes a request may have been asleep for reasons of its own. */
    if (top(walk)->for_io && wait.wake != WAKE_DISK && wait.wake != WAKE_NETWORK &&
        !(wait.flags & INTERVAL_GAP)) {
        wait = (Interval){.thread = wait.thread, .state = STATE_BLOCKED, .wake = WAKE_DISK};
    }
    charge(walk, wait_cause(walk->model, &wait), since, wait.stack);
}

/* The focus's thread that ended last among those that began before `now`; or NO_THREAD. */
static ThreadId latest_thread(Walk *walk)
{
    for (GArray *threads = walk->by_end; threads->len;
         g_array_set_size(threads, threads->len - 1)) {
        ThreadId id = g_array_index(threads, ThreadId, threads->len - 1);
        if (model_thread(walk->model, id)->start < walk->now)
            return id;
    }
    return NO_THREAD;
}

/* The walk has run out of the focus's threads: it goes on from another of them. */
static void restart(Walk *walk, ThreadId parent)
{
    ThreadId next = latest_thread(walk);
    int64_t start = walk->focus->start;
    int64_t resume = next == NO_THREAD ? start : MAX(start, model_thread(walk->model, next)->end);
    if (next == NO_THREAD || (resume < walk->now && parent == NO_THREAD))
        charge_unknown(walk, "<not yet started>", resume);
    if (next == NO_THREAD)
        return;
    shorten_chain(walk, 0);
    move_to(walk, (Link){.thread = next, .needed = start, .floor = start});
    if (resume < walk->now)
        move_to(walk, (Link){.thread = parent, .needed = resume, .floor = resume});
}

/* The thread on top has no history before `now`. */
static void pass_birth(Walk *walk)
{
    Link link = *top(walk);
    ThreadId parent = model_thread(walk->model, link.thread)->parent;
    uint32_t length = walk->chain->len;
    bool parent_inside = parent != NO_THREAD && walk->visits[parent].in_focus;
    if (length == 1 && !parent_inside) {
        restart(walk, parent);
    } else if (parent_inside || (parent != NO_THREAD && walk->now > link.needed)) {
        shorten_chain(walk, length - 1);
        link.thread = parent;
        link.floor = parent_inside ? link.floor : MAX(link.floor, link.needed);
        move_to(walk, link);
    } else {
        charge_unknown(walk, "<waker not traced>", MAX(link.needed, link.floor));
        shorten_chain(walk, length - 1);
    }
}

static void step(Walk *walk)
{
    const Link *link = top(walk);
    Interval interval;
    if (walk->now <= link->floor) {
        shorten_chain(walk, walk->chain->len - 1);
        return;
    }
    if (!find_interval(walk, link->thread, &interval)) {
        pass_birth(walk);
        return;
    }
    if (walk->now <= link->needed && walk->idle_hops < MAX_IDLE_HOPS && !stays(walk, &interval)) {
        shorten_chain(walk, walk->chain->len - 1);
        return;
    }
    int64_t since = MAX(link->floor, walk->now > link->needed ? link->needed : 0);
    if (interval.end < walk->now)
        charge_unknown(walk, "<waker not traced>", MAX(since, interval.end));
    else if (interval.state == STATE_RUNNING)
        charge_running(walk, link->thread, MAX(since, interval.start));
    else if (state_wants_cpu(interval.state))
        charge_cpu_holders(walk, &interval, MAX(since, interval.start));
    else
        explain_wait(walk, interval, MAX(since, interval.start));
}

static int64_t active_since(const History *history, ThreadId thread, int64_t since)
{
    int64_t ns = 0;
    for (uint32_t i = history_count(history, thread); i-- > 0;) {
        Interval interval = history_interval(history, thread, i);
        if (interval.end <= since)
            break;
        if (interval.state != STATE_SLEEP && interval.state != STATE_UNKNOWN)
            ns += interval.end - MAX(interval.start, since);
    }
    return ns;
}

/* A program that outlives the trace has no end to walk back from, and its first thread is often
 * only waiting for the rest. Its busiest thread stands in. */
static void follow_busiest(Walk *walk)
{
    ThreadId first = top(walk)->thread;
    Interval last;
    if (!find_interval(walk, first, &last) || !(last.flags & INTERVAL_OPEN_END) ||
        last.state != STATE_SLEEP)
        return;
    ThreadId busiest = first;
    int64_t most = 0;
    for (guint i = 0; i < walk->by_end->len; i++) {
        const Thread *thread = model_thread(walk->model, g_array_index(walk->by_end, ThreadId, i));
        int64_t ns =
            thread->end >= walk->now ? active_since(walk->history, thread->id, last.start) : 0;
        if (ns > most) {
            most = ns;
            busiest = thread->id;
        }
    }
    if (busiest == first)
        return;
    move_to(walk, (Link){.thread = busiest, .needed = last.start, .floor = last.start});
    g_ptr_array_add(
        walk->diagnosis->notes,
        g_strdup_printf("%s was still going when the trace ended, so its last %s follow "
                        "its busiest thread, %s. --focus picks another.",
                        walk->focus->name, format_duration(walk->now - last.start).text,
                        name_now(walk, busiest)));
}

static int by_end_then_root(const void *a, const void *b, void *data)
{
    const Walk *walk = data;
    const Thread *left = model_thread(walk->model, *(const ThreadId *)a);
    const Thread *right = model_thread(walk->model, *(const ThreadId *)b);
    int64_t left_end = MIN(left->end, walk->focus->end);
    int64_t right_end = MIN(right->end, walk->focus->end);
    if (left_end != right_end)
        return left_end < right_end ? -1 : 1;
    return (left->id == walk->focus->root) - (right->id == walk->focus->root);
}

static void prepare(Walk *walk)
{
    const Trace *trace = model_trace(walk->model);
    witnesses_init(&walk->witnesses, trace->stacks);
    walk->visits = g_new0(Visit, model_thread_count(walk->model));
    for (ThreadId id = 0; id < model_thread_count(walk->model); id++)
        walk->visits[id].remaining = history_count(walk->history, id);
    walk->turns_left = g_new(uint32_t, trace->cpus);
    for (uint32_t cpu = 0; cpu < trace->cpus; cpu++)
        walk->turns_left[cpu] = history_turn_count(walk->history, cpu);
    walk->chain = g_array_new(false, false, sizeof(Link));
    walk->by_end = g_array_new(false, false, sizeof(ThreadId));
    for (guint i = 0; i < walk->focus->threads->len; i++) {
        ThreadId id = g_array_index(walk->focus->threads, ThreadId, i);
        walk->visits[id].in_focus = true;
        if (walk->visits[id].remaining)
            g_array_append_val(walk->by_end, id);
    }
    g_array_sort_with_data(walk->by_end, by_end_then_root, walk);
    walk->nobody = name_between_turns(trace);
}

static void note_guesses(const Walk *walk)
{
    if (percent_of(walk->guessed_ns, walk->diagnosis->elapsed) < 2)
        return;
    g_ptr_array_add(
        walk->diagnosis->notes,
        g_strdup_printf("%s of this rests on wake-ups by other programs' threads, which "
                        "this trace cannot tell from interrupts that cut into them.",
                        format_duration(walk->guessed_ns).text));
}

Diagnosis *path_diagnose(const Model *model, const History *history, const Focus *focus,
                         const PathVisitor *visitor)
{
    Walk walk = {.model = model,
                 .history = history,
                 .focus = focus,
                 .diagnosis = diagnosis_new(visitor),
                 .now = focus->end};
    prepare(&walk);
    move_to(&walk, (Link){.thread = focus->root, .needed = focus->start, .floor = focus->start});
    restart(&walk, NO_THREAD);
    follow_busiest(&walk);
    while (walk.now > focus->start)
        step(&walk);
    witnesses_testify(&walk.witnesses, walk.diagnosis);
    diagnosis_finish(walk.diagnosis);
    note_guesses(&walk);

    witnesses_clear(&walk.witnesses);
    g_free(walk.visits);
    g_free(walk.turns_left);
    g_array_unref(walk.chain);
    g_array_unref(walk.by_end);
    return walk.diagnosis;
}
