#include "model/machine.h"

#include "base/units.h"

#define EXIT_WAKES_WITHIN (50 * MILLISECOND)

enum { TELLING_MISSES = 6 };

void machine_init(Machine *machine, Trace *trace)
{
    *machine = (Machine){.trace = trace,
                         .cpus = g_array_new(false, false, sizeof(Cpu)),
                         .listed = g_ptr_array_new()};
    task_table_init(&machine->tasks);
    ledger_init(&machine->ledger, machine->tasks.tasks);
    stack_clues_init(&machine->clues, trace->stacks);
    site_tracker_init(&machine->sites, trace);
}

void machine_clear(Machine *machine)
{
    site_tracker_clear(&machine->sites);
    stack_clues_clear(&machine->clues);
    ledger_clear(&machine->ledger);
    task_table_clear(&machine->tasks);
    g_clear_pointer(&machine->aliases, g_hash_table_unref);
    g_array_unref(machine->cpus);
    g_ptr_array_unref(machine->listed);
}

void machine_add_cpus(Machine *machine, uint32_t count)
{
    while (machine->cpus->len < count)
        g_array_append_val(machine->cpus, ((Cpu){.last_event = -1}));
    machine->trace->cpus = MAX(machine->trace->cpus, count);
}

static inline void open_interval(Machine *machine, Task *task, State state, int64_t start,
                                 uint16_t cpu)
{
    task->open = (Interval){
        .start = start, .thread = task->thread.id, .other = NO_THREAD, .cpu = cpu, .state = state};
    task->started = true;
    if (G_UNLIKELY(!task->listed)) {
        task->listed = true;
        g_ptr_array_add(machine->listed, task);
    }
}

static inline Interval *close_interval(Machine *machine, Task *task, int64_t end)
{
    task->last_closed = machine->ledger.added;
    Interval *closed = ledger_add(&machine->ledger);
    *closed = task->open;
    closed->end = end;
    return closed;
}

/* What the task did after `since` is not known. */
static void lose_track(Machine *machine, Task *task, int64_t since, uint8_t flags)
{
    task->has_early = false;
    if (task->open.state == STATE_UNKNOWN) {
        task->open.flags |= flags;
        return;
    }
    if (task->open.state == STATE_RUNNING) {
        Cpu *cpu = machine_cpu(machine, task->open.cpu);
        if (cpu && cpu->current == task)
            cpu->current = NULL;
    }
    since = MAX(since, task->open.start);
    if (since > task->open.start || task->open.state == STATE_RUNNING)
        close_interval(machine, task, since)->flags |= INTERVAL_OPEN_END;
    open_interval(machine, task, STATE_UNKNOWN, since, NO_CPU);
    task->open.flags = flags;
}

/* Where no switch has been recorded, none can be missed, and being seen twice proves nothing. */
static void leave_unseen(Machine *machine, Task *task)
{
    lose_track(machine, task, machine->seen_switch ? task->last_on_cpu : task->open.start, 0);
}

/* Where only some tasks are recorded, the others show up when they meet one, and run unseen. */
static inline bool may_be_untraced(const Machine *machine, const Task *task)
{
    return machine->trace->scoped && !task->switched_out && !task->sampled && !task->thread.born;
}

/* `of_traced_task`: the task was being followed. A scoped trace lacks the others' by design. */
static void count_missed_switch(Machine *machine, bool of_traced_task)
{
    Trace *trace = machine->trace;
    if (!machine->seen_switch)
        return;
    if (trace->scoped || trace->self_explaining) {
        trace->quality.missed_switches +=
            trace->self_explaining && (of_traced_task || !trace->scoped);
        return;
    }
    /* Text does not say that only some tasks were recorded, but then they are the only ones to be
     * seen leaving a CPU, and are hardly ever seen to come back. */
    trace->scoped = ++trace->quality.missed_switches >= TELLING_MISSES &&
                    trace->quality.missed_switches > machine->ledger.added / 4 &&
                    !machine->seen_idle_leave && !trace->quality.gaps;
    if (trace->scoped)
        trace->quality.missed_switches = 0;
}

static inline void start_queueing(Machine *machine, Task *task, State state, int64_t start,
                                  uint16_t cpu)
{
    StackId stack = task->open.stack;
    open_interval(machine, task, state, start, cpu);
    task->open.stack = stack;
    task->queue = cpu;
    task->queue_is_known = cpu != NO_CPU;
    task->queued_since = start;
    task->longest_queued = -1;
}

/* The interval gets the CPU whose queue the task stood in longest. */
static inline void leave_queue(Machine *machine, Task *task)
{
    int64_t queued = machine->now - task->queued_since;
    if (task->queue_is_known && queued > task->longest_queued) {
        task->longest_queued = queued;
        task->open.cpu = task->queue;
    }
}

static inline void end_wait(Machine *machine, Task *task, int64_t end, const Waker *waker)
{
    Interval *wait = close_interval(machine, task, end);
    wait->wake = waker->kind == WAKE_UNKNOWN ? wait->wake : waker->kind;
    wait->other = waker->current;
    wait->source = waker->source;
    wait->waker_stack = waker->stack;
    wait->cpu = waker->cpu;
    if (wait->site && waker->kind == WAKE_THREAD && !waker->guessed && waker->current != NO_THREAD)
        wait->site =
            site_woken_by(&machine->sites, wait->site, machine->tasks.tasks->pdata[waker->current]);
    wait->flags |= waker->guessed ? INTERVAL_GUESSED_WAKER : 0;
    if (waker->kind == WAKE_DISK && wait->state == STATE_BLOCKED && !machine->seen_iowait)
        wait->flags |= INTERVAL_IOWAIT;
    /* io_uring claims to wait for I/O whatever is in flight, so only the wait's end can tell. */
    if (task->sleeps_for_io && (waker->kind == WAKE_DISK || waker->kind == WAKE_INTERRUPT)) {
        wait->state = STATE_BLOCKED;
        wait->wake = WAKE_DISK;
        wait->flags |= INTERVAL_IOWAIT;
    }
    task->has_early = task->maybe_dead = task->sleeps_for_io = false;
    start_queueing(machine, task, STATE_RUNNABLE, end, NO_CPU);
}

/* No later wake-up came, so the one that overtook the switch-out was meant for this wait. */
static inline void apply_early_wake(Machine *machine, Task *task)
{
    if (G_UNLIKELY(task->has_early) && state_is_wait(task->open.state)) {
        end_wait(machine, task, task->open.start, &task->early);
        task->open.flags = INTERVAL_GUESSED_WAKER;
    }
}

static inline void take_cpu(Machine *machine, Task *task, uint16_t number, uint8_t flags)
{
    Cpu *cpu = machine_cpu(machine, number);
    if (cpu) {
        Task *displaced = cpu->current;
        if (G_UNLIKELY(displaced && displaced != task && !thread_is_idle(&displaced->thread))) {
            if (machine->trace->self_explaining && machine->trace->scoped)
                count_missed_switch(machine, true);
            leave_unseen(machine, displaced);
        }
        cpu->current = task;
    }
    if (thread_is_idle(&task->thread))
        return;
    if (G_LIKELY(task->started))
        close_interval(machine, task, machine->now);
    open_interval(machine, task, STATE_RUNNING, machine->now, number);
    task->open.flags = flags;
    task->last_on_cpu = machine->now;
    task->newborn = task->has_early = task->maybe_dead = false;
}

/* A recording of one command stops seeing a task just before it tells its parent that it is done.
 * So such an exit, shortly before an unexplained sleep's end, is taken for the wake-up. */
static void miss_wake(const Machine *machine, Task *task)
{
    task->open.flags |= INTERVAL_NO_WAKEUP;
    if (machine->trace->scoped && task->open.state == STATE_SLEEP &&
        task->open.wake == WAKE_UNKNOWN && task->last_mourned_at > task->open.start &&
        machine->now - task->last_mourned_at < EXIT_WAKES_WITHIN) {
        task->open.wake = WAKE_THREAD;
        task->open.other = task->last_mourned;
    }
}

void machine_find_running(Machine *machine, Task *task, uint16_t cpu)
{
    const Cpu *found_on = machine_cpu(machine, cpu);
    bool tracked = task->started && task->open.state != STATE_UNKNOWN;
    if (tracked && task->open.state == STATE_RUNNING && (!found_on || task->open.cpu == NO_CPU)) {
        task->last_on_cpu = machine->now;
        return;
    }
    if (tracked || (found_on && found_on->current))
        count_missed_switch(machine, tracked);
    if (tracked && task->open.state == STATE_RUNNING)
        leave_unseen(machine, task);
    else if (tracked && !task->sampled) /* one that is sampled cannot run for long unseen */
        lose_track(machine, task, task->open.start, 0);
    else if (tracked && state_is_wait(task->open.state))
        miss_wake(machine, task);
    take_cpu(machine, task, cpu, task->started ? 0 : INTERVAL_OPEN_START);
}

void machine_switch_in(Machine *machine, Task *task, uint16_t cpu)
{
    if (task->started) {
        apply_early_wake(machine, task);
        if (G_UNLIKELY(may_be_untraced(machine, task))) {
            lose_track(machine, task, task->open.start, 0);
        } else if (G_LIKELY(state_wants_cpu(task->open.state))) {
            task->open.cpu = cpu;
            leave_queue(machine, task);
        } else if (state_is_wait(task->open.state)) {
            miss_wake(machine, task);
        } else if (task->open.state == STATE_RUNNING) {
            count_missed_switch(machine, true);
            leave_unseen(machine, task);
        }
    }
    take_cpu(machine, task, cpu, 0);
}

static void open_wait(Machine *machine, Task *task, TaskState state, Answer iowait, StackId stack,
                      WaitSiteId site)
{
    machine->seen_iowait |= iowait != ANSWER_UNKNOWN;
    unsigned clues = stack_clues(&machine->clues, stack);
    bool io = iowait == ANSWER_UNKNOWN ? clues & CLUE_IO_WAIT : iowait == ANSWER_YES;
    bool blocked = state == TASK_BLOCKED || (state == TASK_WAITING && io);
    open_interval(machine, task, blocked ? STATE_BLOCKED : STATE_SLEEP, machine->now, NO_CPU);
    task->open.stack = stack;
    task->open.site = site_of_wait(&machine->sites, &task->thread, site, stack, state);
    task->open.flags = blocked && io ? INTERVAL_IOWAIT : 0;
    task->sleeps_for_io = !blocked && iowait == ANSWER_YES;
    /* What it says it waits for, in case the wake-up is not recorded. */
    if (blocked && io)
        task->open.wake = WAKE_DISK;
    else if (clues & CLUE_TIMED_SLEEP)
        task->open.wake = WAKE_TIMER;
}

void machine_switch_out(Machine *machine, Task *task, TaskState state, const Event *event,
                        const Task *next)
{
    Cpu *cpu = machine_cpu(machine, event->cpu);
    if (cpu && cpu->current == task)
        cpu->current = NULL;
    machine->seen_switch = true;
    if (thread_is_idle(&task->thread)) {
        machine->seen_idle_leave = true;
        return;
    }
    close_interval(machine, task, machine->now);
    task->switched_out = true;
    if (state == TASK_RUNNABLE || state == TASK_PREEMPTED) {
        start_queueing(machine, task, STATE_PREEMPTED, machine->now, event->cpu);
        task->open.other = next ? next->thread.id : NO_THREAD;
        task->open.stack = event->stack;
        if (event->site || event->stack)
            machine_set_site(machine, task, event->site);
    } else if (state == TASK_DEAD || state == TASK_ZOMBIE ||
               (state == TASK_DEAD_OR_PARKED && task->exiting)) {
        task->ended = task->thread.exited = true;
    } else if (state == TASK_STATE_UNKNOWN) {
        open_interval(machine, task, STATE_UNKNOWN, machine->now, NO_CPU);
        task->open.stack = event->stack;
    } else {
        open_wait(machine, task, state, event->change.iowait, event->stack, event->site);
        task->maybe_dead = state == TASK_DEAD_OR_PARKED;
    }
}

void machine_wake(Machine *machine, Task *task, const Waker *waker)
{
    if (G_UNLIKELY(!task->started)) {
        int64_t since = task->reuses_tid ? machine->now : machine->start;
        open_interval(machine, task, STATE_UNKNOWN, since, NO_CPU);
        task->open.flags = INTERVAL_OPEN_START;
    }
    if (task->open.state == STATE_RUNNING) {
        task->early = *waker;
        task->has_early = true;
    } else if (!state_wants_cpu(task->open.state)) {
        end_wait(machine, task, machine->now, waker);
    } else if (may_be_untraced(machine, task)) {
        lose_track(machine, task, task->open.start, 0);
        end_wait(machine, task, machine->now, waker);
    }
}

void machine_enqueue(Machine *machine, Task *task, uint16_t cpu)
{
    if (!task->started)
        return;
    apply_early_wake(machine, task);
    if (state_wants_cpu(task->open.state) && cpu < MAX_CPUS && cpu != task->queue) {
        if (task->queue_is_known) {
            leave_queue(machine, task);
            task->queued_since = machine->now;
        }
        task->open.cpu = task->longest_queued < 0 ? cpu : task->open.cpu;
        task->queue = cpu;
        task->queue_is_known = true;
    }
}

/* Opens the wait that the kernel says began at `since`, unless the switches have told of it. */
static void recover_wait(Machine *machine, Task *task, const Event *event, int64_t since)
{
    bool from_before_trace = !task->started && since < machine->start;
    if (task->started) {
        if (task->open.state == STATE_RUNNING && !machine->seen_switch)
            leave_unseen(machine, task);
        else if (task->open.state == STATE_RUNNABLE && task->open.start < since)
            lose_track(machine, task, task->open.start, 0);
        if (task->open.state != STATE_UNKNOWN)
            return;
        since = MAX(since, task->open.start);
        close_interval(machine, task, since);
    }
    open_wait(machine, task, event->wait_stat.state, ANSWER_UNKNOWN, 0, 0);
    task->open.start = MAX(since, machine->start);
    task->open.flags = from_before_trace ? INTERVAL_OPEN_START : 0;
}

void machine_account_wait(Machine *machine, Task *task, const Event *event, const Waker *waker)
{
    if (event->wait_stat.delay >= 0)
        recover_wait(machine, task, event, machine->now - MIN(event->wait_stat.delay, MAX_TIME));
    if (!task->started)
        return;
    Interval *wait = NULL;
    if (state_is_wait(task->open.state))
        wait = &task->open;
    else if (task->open.state == STATE_RUNNABLE && !task->newborn)
        wait = ledger_held(&machine->ledger, task->last_closed);
    if (wait && wait->state == STATE_BLOCKED && event->wait_stat.iowait == ANSWER_YES) {
        wait->flags |= INTERVAL_IOWAIT;
        wait->wake = wait->wake == WAKE_INTERRUPT ? WAKE_DISK : wait->wake;
    }
    if (wait && event->wait_stat.sleeper_stack) {
        wait->stack = event->stack;
        wait->site =
            site_of_wait(&machine->sites, &task->thread, 0, event->stack, event->wait_stat.state);
    }
    apply_early_wake(machine, task);
    if (event->wait_stat.delay >= 0 && state_is_wait(task->open.state))
        end_wait(machine, task, machine->now, waker);
}

void machine_find_asleep(Machine *machine, Task *task, const Event *event)
{
    TaskState state = event->change.prev_state;
    if ((task->started && task->open.state != STATE_UNKNOWN) || state == TASK_STATE_UNKNOWN ||
        state == TASK_DEAD || state == TASK_ZOMBIE)
        return;
    if (task->started)
        close_interval(machine, task, machine->now);
    if (state == TASK_RUNNABLE || state == TASK_PREEMPTED)
        start_queueing(machine, task, STATE_PREEMPTED, machine->now, event->cpu);
    else
        open_wait(machine, task, state, event->change.iowait, event->stack, event->site);
    task->open.flags |= INTERVAL_OPEN_START;
    task->switched_out = true;
}

void machine_set_site(Machine *machine, Task *task, WaitSiteId recorded)
{
    Interval *wait = &task->open;
    if (task->started && state_wants_cpu(wait->state))
        wait->site = site_of_cpu_wait(&machine->sites, &task->thread, recorded, wait->stack);
    else if (task->started && state_is_wait(wait->state))
        wait->site = site_of_wait(&machine->sites, &task->thread, recorded, wait->stack,
                                  wait->state == STATE_SLEEP ? TASK_SLEEPING : TASK_BLOCKED);
}

/* Such waits come oldest first, and fill in time of which nothing else is known. */
void machine_add_earlier_wait(Machine *machine, Task *task, const Event *event)
{
    if (task->started && task->open.state != STATE_UNKNOWN)
        return;
    int64_t known_until = task->started ? task->open.start : machine->start;
    int64_t time = CLAMP(event->earlier_wait.start, known_until, machine->now);
    if (task->started && time > known_until)
        close_interval(machine, task, time);
    open_wait(machine, task, event->earlier_wait.state, event->earlier_wait.iowait, 0, event->site);
    task->open.start = time;
    task->open.flags |= time == machine->start ? INTERVAL_OPEN_START : 0;
    task->switched_out = true;
    if (event->earlier_wait.woken < 0)
        return;
    time = CLAMP(event->earlier_wait.woken, time, machine->now);
    end_wait(machine, task, time,
             &(Waker){.kind = event->earlier_wait.cause, .current = NO_THREAD, .cpu = NO_CPU});
    if (event->earlier_wait.resumed < 0)
        return;
    time = CLAMP(event->earlier_wait.resumed, time, machine->now);
    close_interval(machine, task, time);
    open_interval(machine, task, STATE_RUNNING, time, NO_CPU);
    int64_t ran_until = event->earlier_wait.ran_until;
    time = ran_until < 0 ? machine->now : CLAMP(ran_until, time, machine->now);
    close_interval(machine, task, time);
    open_interval(machine, task, STATE_UNKNOWN, time, NO_CPU);
}

/* Its tid is in use again, so it has gone, at some time that was not seen. */
static void bury(Machine *machine, Task *task)
{
    task->ended = task->thread.exited = true;
    if (!task->started || task->maybe_dead)
        return;
    lose_track(machine, task,
               task->open.state == STATE_RUNNING ? task->last_on_cpu : task->open.start, 0);
    close_interval(machine, task, machine->now)->flags |= INTERVAL_OPEN_END;
}

Task *machine_fork(Machine *machine, int32_t tid, const Task *parent)
{
    Task *task = task_table_last(&machine->tasks, tid);
    if (task && task->newborn && !task->ended && task->open.state == STATE_RUNNABLE)
        return task; /* one birth is reported by up to three events */
    if (task && !task->ended)
        bury(machine, task);
    task = task_table_add(&machine->tasks, tid, machine->now);
    task->newborn = task->thread.born = true;
    if (parent && !thread_is_idle(&parent->thread)) {
        task->thread.parent = parent->thread.id;
        task->thread.cgroup = task->thread.cgroup ? task->thread.cgroup : parent->thread.cgroup;
        if (!task->thread.command)
            task->thread.command = parent->thread.command;
        if (!task->thread.affinity)
            task->thread.affinity = parent->thread.affinity;
    }
    start_queueing(machine, task, STATE_RUNNABLE, machine->now, NO_CPU);
    return task;
}

void machine_lose_events(Machine *machine, uint16_t number)
{
    Cpu *cpu = machine_cpu(machine, number);
    int64_t since = MAX(cpu->last_event, machine->start);
    if (!ledger_doubt(&machine->ledger, cpu->last_ticket, since))
        trace_warn(machine->trace,
                   "CPU %u lost events for longer than whywait looks back, so a wait early in that "
                   "gap may hide a run on it; use --from to skip the gap",
                   number);
    cpu->current = NULL;
    guint kept = 0;
    for (guint i = 0; i < machine->listed->len; i++) {
        Task *task = machine->listed->pdata[i];
        bool over = task->ended || task->maybe_dead;
        if (!over && task->open.state == STATE_RUNNING && task->open.cpu != number) {
            machine->listed->pdata[kept++] = task;
            continue;
        }
        if (!over)
            lose_track(machine, task, since, INTERVAL_GAP);
        task->listed = false;
    }
    g_ptr_array_set_size(machine->listed, (int)kept);
}

static void finish_task(Machine *machine, Task *task)
{
    if (task->maybe_dead && !machine->seen_exit) {
        task->thread.exited = true;
        return;
    }
    bool untraced = may_be_untraced(machine, task);
    if (task->open.state == STATE_RUNNING && (untraced || !machine->seen_switch))
        leave_unseen(machine, task);
    else if (untraced || (task->open.state == STATE_RUNNABLE && !machine->seen_switch))
        lose_track(machine, task, task->open.start, 0);
    /* Recorders that follow one command stop seeing a task before its last switch. */
    task->thread.exited = task->exiting;
    int64_t end = machine->now;
    if (task->exiting && machine->trace->scoped)
        end = task->open.state == STATE_RUNNING ? task->last_on_cpu : task->open.start;
    close_interval(machine, task, end)->flags |= INTERVAL_OPEN_END;
}

void machine_finish(Machine *machine)
{
    for (guint i = 0; i < machine->tasks.tasks->len; i++) {
        Task *task = machine->tasks.tasks->pdata[i];
        if (task->started && !task->ended)
            finish_task(machine, task);
    }
    while (machine->ledger.delivered < machine->ledger.added)
        ledger_deliver_block(&machine->ledger);
    task_table_finish(&machine->tasks);
}
