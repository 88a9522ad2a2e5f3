#include "model/sched_state.h"

#include "base/units.h"

#define EXIT_WAKES_WITHIN (50 * MILLISECOND)

enum { TELLING_MISSES = 6 };

void sched_init(SchedState *sched, Trace *trace)
{
    *sched = (SchedState){.trace = trace,
                          .cpus = g_array_new(false, false, sizeof(Cpu)),
                          .listed = g_ptr_array_new()};
    task_table_init(&sched->tasks);
    interval_buffer_init(&sched->closed, sched->tasks.tasks);
    stack_clues_init(&sched->clues, trace->stacks);
    site_tracker_init(&sched->sites, trace);
}

void sched_clear(SchedState *sched)
{
    site_tracker_clear(&sched->sites);
    stack_clues_clear(&sched->clues);
    interval_buffer_clear(&sched->closed);
    task_table_clear(&sched->tasks);
    g_clear_pointer(&sched->aliases, g_hash_table_unref);
    g_array_unref(sched->cpus);
    g_ptr_array_unref(sched->listed);
}

void sched_add_cpus(SchedState *sched, uint32_t count)
{
    while (sched->cpus->len < count)
        g_array_append_val(sched->cpus, ((Cpu){.last_event = -1}));
    sched->trace->cpus = MAX(sched->trace->cpus, count);
}

static inline void open_interval(SchedState *sched, Task *task, State state, int64_t start,
                                 uint16_t cpu)
{
    task->open = (Interval){
        .start = start, .thread = task->thread.id, .other = NO_THREAD, .cpu = cpu, .state = state};
    task->started = true;
    if (G_UNLIKELY(!task->listed)) {
        task->listed = true;
        g_ptr_array_add(sched->listed, task);
    }
}

static inline Interval *close_interval(SchedState *sched, Task *task, int64_t end)
{
    task->last_closed = sched->closed.added;
    Interval *closed = interval_buffer_add(&sched->closed);
    *closed = task->open;
    closed->end = end;
    return closed;
}

/* What the task did after `since` is not known. */
static void lose_track(SchedState *sched, Task *task, int64_t since, uint8_t flags)
{
    task->has_early = false;
    if (task->open.state == STATE_UNKNOWN) {
        task->open.flags |= flags;
        return;
    }
    if (task->open.state == STATE_RUNNING) {
        Cpu *cpu = sched_cpu(sched, task->open.cpu);
        if (cpu && cpu->current == task)
            cpu->current = NULL;
    }
    since = MAX(since, task->open.start);
    if (since > task->open.start || task->open.state == STATE_RUNNING)
        close_interval(sched, task, since)->flags |= INTERVAL_OPEN_END;
    open_interval(sched, task, STATE_UNKNOWN, since, NO_CPU);
    task->open.flags = flags;
}

/* Where no switch has been recorded, none can be missed, and being seen twice proves nothing. */
static void leave_unseen(SchedState *sched, Task *task)
{
    lose_track(sched, task, sched->seen_switch ? task->last_on_cpu : task->open.start, 0);
}

/* Where only some tasks are recorded, the others show up when they meet one, and run unseen. */
static inline bool may_be_untraced(const SchedState *sched, const Task *task)
{
    return sched->trace->scoped && !task->switched_out && !task->sampled && !task->thread.born;
}

/* `of_traced_task`: the task was being followed. A scoped trace lacks the others' by design. */
static void count_missed_switch(SchedState *sched, bool of_traced_task)
{
    Trace *trace = sched->trace;
    if (!sched->seen_switch)
        return;
    if (trace->scoped || trace->has_wake_causes) {
        trace->quality.missed_switches +=
            trace->has_wake_causes && (of_traced_task || !trace->scoped);
        return;
    }
    /* Text does not say that only some tasks were recorded, but then they are the only ones to be
     * seen leaving a CPU, and are hardly ever seen to come back. */
    trace->scoped = ++trace->quality.missed_switches >= TELLING_MISSES &&
                    trace->quality.missed_switches > sched->closed.added / 4 &&
                    !sched->seen_idle_leave && !trace->quality.gaps;
    if (trace->scoped)
        trace->quality.missed_switches = 0;
}

static inline void start_queueing(SchedState *sched, Task *task, State state, int64_t start,
                                  uint16_t cpu)
{
    StackId stack = task->open.stack;
    open_interval(sched, task, state, start, cpu);
    task->open.stack = stack;
    task->queue = cpu;
    task->queue_is_known = cpu != NO_CPU;
    task->queued_since = start;
    task->longest_queued = -1;
}

/* The interval gets the CPU whose queue the task stood in longest. */
static inline void leave_queue(SchedState *sched, Task *task)
{
    int64_t queued = sched->now - task->queued_since;
    if (task->queue_is_known && queued > task->longest_queued) {
        task->longest_queued = queued;
        task->open.cpu = task->queue;
    }
}

static inline void end_wait(SchedState *sched, Task *task, int64_t end, const Waker *waker)
{
    Interval *wait = close_interval(sched, task, end);
    wait->wake = waker->kind == WAKE_UNKNOWN ? wait->wake : waker->kind;
    wait->other = waker->current;
    wait->source = waker->source;
    wait->waker_stack = waker->stack;
    wait->cpu = waker->cpu;
    if (wait->site && waker->kind == WAKE_THREAD && !waker->guessed && waker->current != NO_THREAD)
        wait->site =
            site_woken_by(&sched->sites, wait->site, sched->tasks.tasks->pdata[waker->current]);
    wait->flags |= waker->guessed ? INTERVAL_GUESSED_WAKER : 0;
    if (waker->kind == WAKE_DISK && wait->state == STATE_BLOCKED && !sched->seen_iowait)
        wait->flags |= INTERVAL_IOWAIT;
    /* io_uring claims to wait for I/O whatever is in flight, so only the wait's end can tell. */
    if (task->sleeps_for_io && (waker->kind == WAKE_DISK || waker->kind == WAKE_INTERRUPT)) {
        wait->state = STATE_BLOCKED;
        wait->wake = WAKE_DISK;
        wait->flags |= INTERVAL_IOWAIT;
    }
    task->has_early = task->maybe_dead = task->sleeps_for_io = false;
    start_queueing(sched, task, STATE_RUNNABLE, end, NO_CPU);
}

/* No later wake-up came, so the one that overtook the switch-out was meant for this wait. */
static inline void apply_early_wake(SchedState *sched, Task *task)
{
    if (G_UNLIKELY(task->has_early) && state_is_wait(task->open.state)) {
        end_wait(sched, task, task->open.start, &task->early);
        task->open.flags = INTERVAL_GUESSED_WAKER;
    }
}

static inline void take_cpu(SchedState *sched, Task *task, uint16_t number, uint8_t flags)
{
    Cpu *cpu = sched_cpu(sched, number);
    if (cpu) {
        Task *displaced = cpu->current;
        if (G_UNLIKELY(displaced && displaced != task && !thread_is_idle(&displaced->thread))) {
            if (sched->trace->has_wake_causes && sched->trace->scoped)
                count_missed_switch(sched, true);
            leave_unseen(sched, displaced);
        }
        cpu->current = task;
    }
    if (thread_is_idle(&task->thread))
        return;
    if (G_LIKELY(task->started))
        close_interval(sched, task, sched->now);
    open_interval(sched, task, STATE_RUNNING, sched->now, number);
    task->open.flags = flags;
    task->last_on_cpu = sched->now;
    task->newborn = task->has_early = task->maybe_dead = false;
}

/* A recording of one command stops seeing a task just before it tells its parent that it is done.
 * So such an exit, shortly before an unexplained sleep's end, is taken for the wake-up. */
static void miss_wake(const SchedState *sched, Task *task)
{
    task->open.flags |= INTERVAL_NO_WAKEUP;
    if (sched->trace->scoped && task->open.state == STATE_SLEEP &&
        task->open.wake == WAKE_UNKNOWN && task->last_child_exit > task->open.start &&
        sched->now - task->last_child_exit < EXIT_WAKES_WITHIN) {
        task->open.wake = WAKE_THREAD;
        task->open.other = task->last_exited_child;
    }
}

void sched_find_running(SchedState *sched, Task *task, uint16_t cpu)
{
    const Cpu *found_on = sched_cpu(sched, cpu);
    bool tracked = task->started && task->open.state != STATE_UNKNOWN;
    if (tracked && task->open.state == STATE_RUNNING && (!found_on || task->open.cpu == NO_CPU)) {
        task->last_on_cpu = sched->now;
        return;
    }
    if (tracked || (found_on && found_on->current))
        count_missed_switch(sched, tracked);
    if (tracked && task->open.state == STATE_RUNNING)
        leave_unseen(sched, task);
    else if (tracked && !task->sampled) /* one that is sampled cannot run for long unseen */
        lose_track(sched, task, task->open.start, 0);
    else if (tracked && state_is_wait(task->open.state))
        miss_wake(sched, task);
    take_cpu(sched, task, cpu, task->started ? 0 : INTERVAL_OPEN_START);
}

void sched_switch_in(SchedState *sched, Task *task, uint16_t cpu)
{
    if (task->started) {
        apply_early_wake(sched, task);
        if (G_UNLIKELY(may_be_untraced(sched, task))) {
            lose_track(sched, task, task->open.start, 0);
        } else if (G_LIKELY(state_wants_cpu(task->open.state))) {
            task->open.cpu = cpu;
            leave_queue(sched, task);
        } else if (state_is_wait(task->open.state)) {
            miss_wake(sched, task);
        } else if (task->open.state == STATE_RUNNING) {
            count_missed_switch(sched, true);
            leave_unseen(sched, task);
        }
    }
    take_cpu(sched, task, cpu, 0);
}

static void open_wait(SchedState *sched, Task *task, TaskState state, Answer iowait, StackId stack,
                      WaitSiteId site)
{
    sched->seen_iowait |= iowait != ANSWER_UNKNOWN;
    unsigned clues = stack_clues(&sched->clues, stack);
    bool io = iowait == ANSWER_UNKNOWN ? clues & CLUE_IO_WAIT : iowait == ANSWER_YES;
    bool blocked = state == TASK_BLOCKED || (state == TASK_WAITING && io);
    open_interval(sched, task, blocked ? STATE_BLOCKED : STATE_SLEEP, sched->now, NO_CPU);
    task->open.stack = stack;
    task->open.site = site_of_wait(&sched->sites, &task->thread, site, stack, state);
    task->open.flags = blocked && io ? INTERVAL_IOWAIT : 0;
    task->sleeps_for_io = !blocked && iowait == ANSWER_YES;
    /* What it says it waits for, in case the wake-up is not recorded. */
    if (blocked && io)
        task->open.wake = WAKE_DISK;
    else if (clues & CLUE_TIMED_SLEEP)
        task->open.wake = WAKE_TIMER;
}

void sched_switch_out(SchedState *sched, Task *task, TaskState state, const Event *event,
                      const Task *next)
{
    Cpu *cpu = sched_cpu(sched, event->cpu);
    if (cpu && cpu->current == task)
        cpu->current = NULL;
    sched->seen_switch = true;
    if (thread_is_idle(&task->thread)) {
        sched->seen_idle_leave = true;
        return;
    }
    close_interval(sched, task, sched->now);
    task->switched_out = true;
    if (state == TASK_RUNNABLE || state == TASK_PREEMPTED) {
        start_queueing(sched, task, STATE_PREEMPTED, sched->now, event->cpu);
        task->open.other = next ? next->thread.id : NO_THREAD;
        task->open.stack = event->stack;
        if (event->site || event->stack)
            sched_set_site(sched, task, event->site);
    } else if (state == TASK_DEAD || state == TASK_ZOMBIE ||
               (state == TASK_DEAD_OR_PARKED && task->exiting)) {
        task->ended = task->thread.exited = true;
    } else if (state == TASK_STATE_UNKNOWN) {
        open_interval(sched, task, STATE_UNKNOWN, sched->now, NO_CPU);
        task->open.stack = event->stack;
    } else {
        open_wait(sched, task, state, event->change.iowait, event->stack, event->site);
        task->maybe_dead = state == TASK_DEAD_OR_PARKED;
    }
}

void sched_wake(SchedState *sched, Task *task, const Waker *waker)
{
    if (G_UNLIKELY(!task->started)) {
        int64_t since = task->reuses_tid ? sched->now : sched->start;
        open_interval(sched, task, STATE_UNKNOWN, since, NO_CPU);
        task->open.flags = INTERVAL_OPEN_START;
    }
    if (task->open.state == STATE_RUNNING) {
        task->early = *waker;
        task->has_early = true;
    } else if (!state_wants_cpu(task->open.state)) {
        end_wait(sched, task, sched->now, waker);
    } else if (may_be_untraced(sched, task)) {
        lose_track(sched, task, task->open.start, 0);
        end_wait(sched, task, sched->now, waker);
    }
}

void sched_enqueue(SchedState *sched, Task *task, uint16_t cpu)
{
    if (!task->started)
        return;
    apply_early_wake(sched, task);
    if (state_wants_cpu(task->open.state) && cpu < MAX_CPUS && cpu != task->queue) {
        if (task->queue_is_known) {
            leave_queue(sched, task);
            task->queued_since = sched->now;
        }
        task->open.cpu = task->longest_queued < 0 ? cpu : task->open.cpu;
        task->queue = cpu;
        task->queue_is_known = true;
    }
}

/* Opens the wait that the kernel says began at `since`, unless the switches have told of it. */
static void recover_wait(SchedState *sched, Task *task, const Event *event, int64_t since)
{
    bool from_before_trace = !task->started && since < sched->start;
    if (task->started) {
        if (task->open.state == STATE_RUNNING && !sched->seen_switch)
            leave_unseen(sched, task);
        else if (task->open.state == STATE_RUNNABLE && task->open.start < since)
            lose_track(sched, task, task->open.start, 0);
        if (task->open.state != STATE_UNKNOWN)
            return;
        since = MAX(since, task->open.start);
        close_interval(sched, task, since);
    }
    open_wait(sched, task, event->wait_stat.state, ANSWER_UNKNOWN, 0, 0);
    task->open.start = MAX(since, sched->start);
    task->open.flags = from_before_trace ? INTERVAL_OPEN_START : 0;
}

void sched_account_wait(SchedState *sched, Task *task, const Event *event, const Waker *waker)
{
    if (event->wait_stat.delay >= 0)
        recover_wait(sched, task, event, sched->now - MIN(event->wait_stat.delay, MAX_TIME));
    if (!task->started)
        return;
    Interval *wait = NULL;
    if (state_is_wait(task->open.state))
        wait = &task->open;
    else if (task->open.state == STATE_RUNNABLE && !task->newborn)
        wait = interval_buffer_held(&sched->closed, task->last_closed);
    if (wait && wait->state == STATE_BLOCKED && event->wait_stat.iowait == ANSWER_YES) {
        wait->flags |= INTERVAL_IOWAIT;
        wait->wake = wait->wake == WAKE_INTERRUPT ? WAKE_DISK : wait->wake;
    }
    StackId stack = event->wait_stat.sleeper_stack ? event->stack : 0;
    if (wait && wait->state == STATE_BLOCKED && !wait->stack && event->wait_stat.function)
        stack = stack_push(sched->trace->stacks, 0,
                           &(Frame){.function = event->wait_stat.function, .kernel = true});
    if (wait && stack) {
        wait->stack = stack;
        wait->site = site_of_wait(&sched->sites, &task->thread, 0, stack, event->wait_stat.state);
    }
    apply_early_wake(sched, task);
    if (event->wait_stat.delay >= 0 && state_is_wait(task->open.state))
        end_wait(sched, task, sched->now, waker);
}

void sched_find_asleep(SchedState *sched, Task *task, const Event *event)
{
    TaskState state = event->change.prev_state;
    if ((task->started && task->open.state != STATE_UNKNOWN) || state == TASK_STATE_UNKNOWN ||
        state == TASK_DEAD || state == TASK_ZOMBIE)
        return;
    if (task->started)
        close_interval(sched, task, sched->now);
    if (state == TASK_RUNNABLE || state == TASK_PREEMPTED)
        start_queueing(sched, task, STATE_PREEMPTED, sched->now, event->cpu);
    else
        open_wait(sched, task, state, event->change.iowait, event->stack, event->site);
    task->open.flags |= INTERVAL_OPEN_START;
    task->switched_out = true;
}

void sched_set_site(SchedState *sched, Task *task, WaitSiteId recorded)
{
    Interval *wait = &task->open;
    if (task->started && state_wants_cpu(wait->state))
        wait->site = site_of_cpu_wait(&sched->sites, &task->thread, recorded, wait->stack);
    else if (task->started && state_is_wait(wait->state))
        wait->site = site_of_wait(&sched->sites, &task->thread, recorded, wait->stack,
                                  wait->state == STATE_SLEEP ? TASK_SLEEPING : TASK_BLOCKED);
}

/* Such waits come oldest first, and fill in time of which nothing else is known. */
void sched_add_earlier_wait(SchedState *sched, Task *task, const Event *event)
{
    if (task->started && task->open.state != STATE_UNKNOWN)
        return;
    int64_t known_until = task->started ? task->open.start : sched->start;
    int64_t time = CLAMP(event->earlier_wait.start, known_until, sched->now);
    if (task->started && time > known_until)
        close_interval(sched, task, time);
    open_wait(sched, task, event->earlier_wait.state, event->earlier_wait.iowait, 0, event->site);
    task->open.start = time;
    task->open.flags |= time == sched->start ? INTERVAL_OPEN_START : 0;
    task->switched_out = true;
    if (event->earlier_wait.woken < 0)
        return;
    time = CLAMP(event->earlier_wait.woken, time, sched->now);
    end_wait(sched, task, time,
             &(Waker){.kind = event->earlier_wait.cause, .current = NO_THREAD, .cpu = NO_CPU});
    if (event->earlier_wait.resumed < 0)
        return;
    time = CLAMP(event->earlier_wait.resumed, time, sched->now);
    close_interval(sched, task, time);
    open_interval(sched, task, STATE_RUNNING, time, NO_CPU);
    int64_t ran_until = event->earlier_wait.ran_until;
    time = ran_until < 0 ? sched->now : CLAMP(ran_until, time, sched->now);
    close_interval(sched, task, time);
    open_interval(sched, task, STATE_UNKNOWN, time, NO_CPU);
}

/* Its tid is in use again, so it has gone, at some time that was not seen. */
static void end_on_tid_reuse(SchedState *sched, Task *task)
{
    task->ended = task->thread.exited = true;
    if (!task->started || task->maybe_dead)
        return;
    lose_track(sched, task,
               task->open.state == STATE_RUNNING ? task->last_on_cpu : task->open.start, 0);
    close_interval(sched, task, sched->now)->flags |= INTERVAL_OPEN_END;
}

Task *sched_fork(SchedState *sched, int32_t tid, const Task *parent)
{
    Task *task = task_table_last(&sched->tasks, tid);
    if (task && task->newborn && !task->ended && task->open.state == STATE_RUNNABLE)
        return task; /* one birth is reported by up to three events */
    if (task && !task->ended)
        end_on_tid_reuse(sched, task);
    task = task_table_add(&sched->tasks, tid, sched->now);
    task->newborn = task->thread.born = true;
    if (parent && !thread_is_idle(&parent->thread)) {
        task->thread.parent = parent->thread.id;
        task->thread.cgroup = task->thread.cgroup ? task->thread.cgroup : parent->thread.cgroup;
        if (!task->thread.command)
            task->thread.command = parent->thread.command;
        if (!task->thread.affinity)
            task->thread.affinity = parent->thread.affinity;
    }
    start_queueing(sched, task, STATE_RUNNABLE, sched->now, NO_CPU);
    return task;
}

void sched_lose_events(SchedState *sched, uint16_t number)
{
    Cpu *cpu = sched_cpu(sched, number);
    int64_t since = MAX(cpu->last_event, sched->start);
    if (!interval_buffer_doubt(&sched->closed, cpu->last_ticket, since))
        trace_warn(sched->trace,
                   "CPU %u lost events for longer than whywait looks back, so a wait early in that "
                   "gap may hide a run on it; use --from to skip the gap",
                   number);
    cpu->current = NULL;
    guint kept = 0;
    for (guint i = 0; i < sched->listed->len; i++) {
        Task *task = sched->listed->pdata[i];
        bool over = task->ended || task->maybe_dead;
        if (!over && task->open.state == STATE_RUNNING && task->open.cpu != number) {
            sched->listed->pdata[kept++] = task;
            continue;
        }
        if (!over)
            lose_track(sched, task, since, INTERVAL_GAP);
        task->listed = false;
    }
    g_ptr_array_set_size(sched->listed, (int)kept);
}

static void finish_task(SchedState *sched, Task *task)
{
    if (task->maybe_dead && !sched->seen_exit) {
        task->thread.exited = true;
        return;
    }
    bool untraced = may_be_untraced(sched, task);
    if (task->open.state == STATE_RUNNING && (untraced || !sched->seen_switch))
        leave_unseen(sched, task);
    else if (untraced || (task->open.state == STATE_RUNNABLE && !sched->seen_switch))
        lose_track(sched, task, task->open.start, 0);
    /* Recorders that follow one command stop seeing a task before its last switch. */
    task->thread.exited = task->exiting;
    int64_t end = sched->now;
    if (task->exiting && sched->trace->scoped)
        end = task->open.state == STATE_RUNNING ? task->last_on_cpu : task->open.start;
    close_interval(sched, task, end)->flags |= INTERVAL_OPEN_END;
}

void sched_finish_task(SchedState *sched, Task *task)
{
    if (task->started && !task->ended)
        finish_task(sched, task);
    task->ended = true;
}

void sched_finish(SchedState *sched)
{
    for (guint i = 0; i < sched->tasks.tasks->len; i++) {
        Task *task = sched->tasks.tasks->pdata[i];
        if (task->started && !task->ended)
            finish_task(sched, task);
    }
    while (sched->closed.delivered < sched->closed.added)
        interval_buffer_deliver_block(&sched->closed);
    task_table_finish(&sched->tasks);
}
