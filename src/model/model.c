/* Turns each event into the tasks that it is about, and the transition that it stands for. */
#include "model/model.h"

#include "base/units.h"
#include "model/machine.h"

#include <inttypes.h>

/* An event on another CPU can still carry the old name this long after a rename. */
#define RENAME_SETTLES_WITHIN MILLISECOND
#define SWITCH_COMPLETES_WITHIN (500 * MICROSECOND)

struct Model {
    Machine machine;
    Trace *trace;
    Window window;
    bool begun;
    GArray *event_observers;
    uint32_t observed_kinds;
    uint64_t counts[EVENT_KIND_COUNT];
    InterruptEvents interrupt_events;
    /* In a pid namespace a record's own tid is not the kernel's, which payloads use. */
    GHashTable *aliases; /* tid -> Task; NULL until the two differ */
    bool seen_context, seen_stack, seen_iowait_stat;
};

Model *model_new(Window window)
{
    Model *model = g_new0(Model, 1);
    model->trace = trace_new();
    model->window = window;
    model->event_observers = g_array_new(false, false, sizeof(Observer));
    machine_init(&model->machine, model->trace);
    return model;
}

void model_free(Model *model)
{
    machine_clear(&model->machine);
    g_array_unref(model->event_observers);
    g_clear_pointer(&model->aliases, g_hash_table_unref);
    trace_free(model->trace);
    g_free(model);
}

void model_observe(Model *model, Observer observer)
{
    if (observer.intervals)
        g_array_append_val(model->machine.ledger.observers, observer);
    if (observer.event) {
        g_array_append_val(model->event_observers, observer);
        model->observed_kinds |= observer.event_kinds;
    }
}

/* The task that a payload's tid means, or NULL. */
static inline Task *task_of(Machine *machine, int32_t tid, Cpu *cpu)
{
    if (G_LIKELY(tid_is_valid(tid)))
        return task_table_live(&machine->tasks, tid, machine->now);
    if (tid != 0 || !cpu)
        return NULL;
    if (G_UNLIKELY(!cpu->idle))
        cpu->idle = task_table_add(&machine->tasks, 0, machine->now);
    return cpu->idle;
}

static Task *alias_of(const Model *model, int32_t tid)
{
    Task *task = model->aliases ? g_hash_table_lookup(model->aliases, GINT_TO_POINTER(tid)) : NULL;
    return task && !task->ended ? task : NULL;
}

static bool may_exec_in_place_of(const Machine *machine, const Task *task, const Task *leader)
{
    int32_t pid = task->thread.pid;
    bool leads = leader->thread.pid == NO_TID || leader->thread.pid == leader->thread.tid;
    bool belongs = pid == leader->thread.tid || (pid == NO_TID && !machine->trace->scoped);
    bool gone = leader->ended || (leader->exiting && leader->open.state == STATE_RUNNING);
    return leads && belongs && gone && !task->exiting && !task->ended && !leader->former_tid;
}

static void take_leaders_tid(Machine *machine, Task *task, Task *leader)
{
    leader->former_tid = leader->thread.tid;
    task_table_swap_tids(&machine->tasks, task, leader);
    task->thread.pid = leader->thread.pid = task->thread.tid;
}

/* A thread that calls exec trades tids with its dying leader, some events before the exec's own.
 * Either then shows on its CPU under the other's tid. */
static bool changed_tid(Machine *machine, Task *current, int32_t tid)
{
    Task *other = tid_is_valid(tid) ? task_table_last(&machine->tasks, tid) : NULL;
    if (!other || !current || other == current || thread_is_idle(&current->thread))
        return false;
    if (may_exec_in_place_of(machine, current, other))
        take_leaders_tid(machine, current, other);
    else if (other->thread.pid != NO_TID && may_exec_in_place_of(machine, other, current))
        take_leaders_tid(machine, other, current);
    return current->thread.tid == tid;
}

/* The task on the event's CPU, which the event proves to be running. */
static inline Task *running_task(Machine *machine, int32_t tid, uint16_t number, Cpu *cpu)
{
    Task *task = cpu ? cpu->current : NULL;
    if (G_UNLIKELY(!task || task->thread.tid != tid) && !changed_tid(machine, task, tid)) {
        task = task_of(machine, tid, cpu);
        if (!task)
            return cpu ? cpu->current : NULL;
        machine_find_running(machine, task, number);
    }
    task->last_on_cpu = machine->now;
    return task;
}

static inline Task *current_task(Model *model, const Event *event, Cpu *cpu)
{
    Machine *machine = &model->machine;
    int32_t tid = event->tid;
    if (G_UNLIKELY(model->aliases)) {
        const Task *known = alias_of(model, tid);
        tid = known ? known->thread.tid : NO_TID;
    }
    if (G_UNLIKELY(event->kind == EVENT_SAMPLE) && tid_is_valid(tid)) {
        Task *sampled = task_table_last(&machine->tasks, tid);
        if (sampled)
            sampled->sampled = true;
    }
    Task *task = running_task(machine, tid, event->cpu, cpu);
    if (task && event->tgid > 0 && event->tid == task->thread.tid && event->tid > 0)
        task->thread.pid = event->tgid;
    return task;
}

static TaskState true_state(Model *model, const Task *prev, const Event *event)
{
    Quality *quality = &model->trace->quality;
    TaskState state =
        event->change.prev_state < TASK_STATE_COUNT ? event->change.prev_state : TASK_STATE_UNKNOWN;
    /* The idle task never sleeps. */
    if (G_UNLIKELY(state == TASK_SLEEPING && thread_is_idle(&prev->thread)))
        quality->shifted_states = true;
    return G_UNLIKELY(quality->shifted_states) ? task_state_unshifted(state) : state;
}

typedef struct {
    Task *current, *target;
} Parties;

static Parties apply_switch(Model *model, const Event *event, Cpu *cpu)
{
    Machine *machine = &model->machine;
    Task *prev = running_task(machine, event->change.prev_tid, event->cpu, cpu);
    if (prev) {
        if (G_LIKELY(event->tid == event->change.prev_tid)) {
            prev->thread.pid = event->tgid > 0 && event->tid > 0 ? event->tgid : prev->thread.pid;
        } else if (tid_is_valid(event->tid)) {
            model->aliases = model->aliases ? model->aliases : g_hash_table_new(NULL, NULL);
            g_hash_table_insert(model->aliases, GINT_TO_POINTER(event->tid), prev);
        }
        task_note_name(prev, &event->change.prev_comm, machine->now);
    }
    Task *next = task_of(machine, event->change.next_tid, cpu);
    if (prev)
        machine_switch_out(machine, prev, true_state(model, prev, event), event, next);
    if (next && !next->ended) {
        task_note_name(next, &event->change.next_comm, machine->now);
        machine_switch_in(machine, next, event->cpu);
    }
    if (cpu) {
        interrupts_reset(&cpu->interrupts, &model->interrupt_events);
        cpu->leaving = prev == next ? NULL : prev;
        cpu->last_switch = machine->now;
    }
    return (Parties){prev, next};
}

/* These may repeat what a sched_switch has just said. */
static Parties apply_half_switch(Model *model, const Event *event, Cpu *cpu)
{
    Machine *machine = &model->machine;
    Task *task = alias_of(model, event->tid);
    if (!task && !model->aliases) {
        const Task *last =
            tid_is_valid(event->tid) ? task_table_last(&machine->tasks, event->tid) : NULL;
        if (!(last && last->ended && event->kind == EVENT_SWITCH_OUT))
            task = task_of(machine, event->tid, cpu);
    }
    if (!task)
        return (Parties){0};
    if (event->tgid > 0 && event->tid == task->thread.tid && event->tid > 0)
        task->thread.pid = event->tgid;
    bool running = task->started && task->open.state == STATE_RUNNING;
    if (event->kind == EVENT_SWITCH_IN) {
        machine->seen_switch = true;
        if (!running || (cpu && cpu->current != task))
            machine_switch_in(machine, task, event->cpu);
    } else if (thread_is_idle(&task->thread)) {
        cpu->current = cpu->current == task ? NULL : cpu->current;
    } else if (running || !task->started || task->open.state == STATE_UNKNOWN) {
        if (!running || (cpu && cpu->current != task))
            machine_find_running(machine, task, event->cpu);
        TaskState state = MIN(event->change.prev_state, TASK_WAITING);
        machine_switch_out(machine, task, state, event, NULL);
    }
    return (Parties){task, task};
}

static Waker waker_of(Model *model, const Event *event, const Cpu *cpu, const Task *current,
                      const Task *sleeper)
{
    static const CpuInterrupts none;
    StackClues *clues = &model->machine.clues;
    return find_waker(&(WakeEvidence){
        .event = event,
        .trace = model->trace,
        .cpu = cpu ? &cpu->interrupts : &none,
        .seen = &model->interrupt_events,
        .current = current ? &current->thread : NULL,
        .wait = &sleeper->open,
        .waker_clues = stack_clues(clues, event->stack),
        .sleeper_clues = stack_clues(clues, sleeper->open.stack),
    });
}

/* For a task that an event on another CPU names. */
static inline Task *named_task(Machine *machine, int32_t tid, const Comm *comm)
{
    Task *task = task_of(machine, tid, NULL);
    if (task && G_UNLIKELY(memcmp(&task->comm, comm, sizeof *comm) != 0)) {
        const GArray *names = task->thread.names;
        bool stale = names->len > 1 &&
                     machine->now - g_array_index(names, Naming, names->len - 1).since <
                         RENAME_SETTLES_WITHIN &&
                     strncmp(g_array_index(names, Naming, names->len - 2).name, comm->text,
                             sizeof *comm - 1) == 0;
        if (!stale)
            task_note_name(task, comm, machine->now);
    }
    return task;
}

static Task *apply_wake(Model *model, const Event *event, const Cpu *cpu, const Task *current)
{
    Machine *machine = &model->machine;
    Task *task = named_task(machine, event->wake.tid, &event->wake.comm);
    if (!task)
        return NULL;
    bool second_news = event->kind == EVENT_WAKEUP && task->started &&
                       (task->has_early || state_wants_cpu(task->open.state)) &&
                       model->counts[EVENT_WAKING];
    if (!second_news) {
        Waker waker = waker_of(model, event, cpu, current, task);
        machine_wake(machine, task, &waker);
    }
    if (event->kind == EVENT_WAKEUP) {
        machine_enqueue(machine, task, event->wake.target_cpu);
        /* It never slept; and here the wake-up of its next sleep may go unrecorded. */
        task->has_early &= !model->trace->scoped;
    }
    return task;
}

static Task *apply_wait_stat(Model *model, const Event *event, const Cpu *cpu, const Task *current)
{
    Task *task = named_task(&model->machine, event->wait_stat.tid, &event->wait_stat.comm);
    if (!task)
        return NULL;
    Waker waker = event->wait_stat.sleeper_stack ? (Waker){.current = NO_THREAD, .cpu = NO_CPU}
                                                 : waker_of(model, event, cpu, current, task);
    model->seen_iowait_stat |= event->wait_stat.iowait != ANSWER_UNKNOWN;
    machine_account_wait(&model->machine, task, event, &waker);
    return task;
}

static Task *apply_birth(Machine *machine, int32_t tid, const Comm *comm, const Task *parent)
{
    if (!tid_is_valid(tid) || (parent && parent->thread.tid == tid))
        return NULL;
    Task *child = machine_fork(machine, tid, parent);
    task_note_name(child, comm, machine->now);
    if (child->thread.names->len == 0 && parent && parent->thread.names->len)
        task_rename(child, &parent->comm, machine->now);
    return child;
}

static Task *apply_fork(Machine *machine, const Event *event, const Task *parent)
{
    Task *child = apply_birth(machine, event->fork.tid, &event->fork.comm, parent);
    if (child && event->fork.is_thread == ANSWER_NO)
        child->thread.pid = child->thread.tid;
    else if (child && event->fork.is_thread == ANSWER_YES && parent && parent->thread.pid > 0)
        child->thread.pid = parent->thread.pid;
    return child;
}

/* Comes before the task on the CPU is looked up, since it may only now be known by its new tid. */
static void settle_exec_tids(Machine *machine, const Event *event)
{
    int32_t tid = event->exec.tid;
    int32_t old_tid = event->exec.old_tid;
    if (tid == old_tid || !tid_is_valid(tid) || !tid_is_valid(old_tid))
        return;
    Task *task = task_table_last(&machine->tasks, old_tid);
    if (task && !task->ended && !task->former_tid) {
        Task *leader = task_table_last(&machine->tasks, tid);
        take_leaders_tid(machine, task, leader ? leader : task_of(machine, tid, NULL));
    }
}

static Task *apply_exec(Machine *machine, const Event *event)
{
    Task *task = task_of(machine, event->exec.tid, NULL);
    if (task) {
        task->thread.pid = task->thread.tid;
        task->thread.executable = event->exec.filename;
        if (task->thread.first_exec < 0)
            task->thread.first_exec = machine->now;
    }
    return task;
}

static Task *apply_rename(Machine *machine, const Event *event, Task *current)
{
    Task *task = task_of(machine, event->rename.tid, NULL);
    /* With no tid it may be a write to another thread's /proc/PID/task/TID/comm. */
    if (!task && current && !thread_is_idle(&current->thread) &&
        (current->thread.names->len == 0 ||
         memcmp(&current->comm, &event->rename.old_comm, sizeof(Comm)) == 0))
        task = current;
    if (task) {
        if (task->thread.names->len == 0)
            task_note_name(task, &event->rename.old_comm, machine->now);
        task_rename(task, &event->rename.new_comm, machine->now);
    }
    return task;
}

static Task *apply_exit(Machine *machine, const Event *event)
{
    const Task *last =
        tid_is_valid(event->task.tid) ? task_table_last(&machine->tasks, event->task.tid) : NULL;
    if (last && last->ended)
        return NULL;
    Task *task = named_task(machine, event->task.tid, &event->task.comm);
    machine->seen_exit = true;
    if (task)
        task->exiting = true;
    return task;
}

static void apply_loss(Model *model, const Event *event)
{
    Machine *machine = &model->machine;
    Quality *quality = &model->trace->quality;
    quality->gaps++;
    quality->lost_events += MIN(event->lost.count, UINT64_MAX - quality->lost_events);
    for (uint32_t number = 0; number < machine->cpus->len; number++) {
        if (event->cpu == number || event->cpu >= MAX_CPUS) {
            machine_lose_events(machine, number);
            machine_cpu(machine, number)->interrupts = (CpuInterrupts){0};
        }
    }
}

/* For the events that happen on a CPU, in the name of the task there. Returns their target. */
static inline Task *apply_in_context(Model *model, const Event *event, Cpu *cpu, Task *current)
{
    Machine *machine = &model->machine;
    Task *target = NULL;
    switch (event->kind) {
    case EVENT_WAKING:
    case EVENT_WAKEUP:
        return apply_wake(model, event, cpu, current);
    case EVENT_WAKEUP_NEW:
        target = apply_birth(machine, event->wake.tid, &event->wake.comm, current);
        break;
    case EVENT_MIGRATE:
        target = tid_is_valid(event->wake.tid) ? task_table_last(&machine->tasks, event->wake.tid)
                                               : NULL;
        if (target && (target->ended || !state_wants_cpu(target->open.state)))
            return target;
        break;
    case EVENT_WAIT_STAT:
        return apply_wait_stat(model, event, cpu, current);
    case EVENT_FORK:
        return apply_fork(machine, event, current);
    case EVENT_EXEC:
        return apply_exec(machine, event);
    case EVENT_EXIT:
        return apply_exit(machine, event);
    case EVENT_RENAME:
        return apply_rename(machine, event, current);
    case EVENT_IRQ_ENTRY:
        if (cpu)
            interrupts_enter(&cpu->interrupts, &model->interrupt_events, event);
        break;
    case EVENT_IRQ_EXIT:
        if (cpu)
            interrupts_exit(&cpu->interrupts, &model->interrupt_events, event);
        break;
    case EVENT_BLOCK_COMPLETE:
        if (cpu)
            interrupts_complete_block(&cpu->interrupts, event);
        break;
    case EVENT_SAMPLE:
        if (current)
            current->sampled = true;
        break;
    default:
        break;
    }
    if (target)
        machine_enqueue(machine, target, event->wake.target_cpu);
    return target;
}

/* For the events that tell of a task without its being on a CPU. */
static Parties apply_remark(Model *model, const Event *event)
{
    Machine *machine = &model->machine;
    Task *task = task_of(machine, event->tid, NULL);
    if (task && event->tgid > 0)
        task->thread.pid = event->tgid;
    if (task && event->kind == EVENT_ASLEEP)
        machine_find_asleep(machine, task, event);
    return (Parties){task, task};
}

/* A switch is recorded just before it happens. An NMI's sample, or on old ARM kernels any
 * interrupt, can fall in between, in the name of the task that has left. */
static inline bool is_amid_switch(const Machine *machine, const Event *event, Cpu *cpu)
{
    if (!cpu || !cpu->leaving)
        return false;
    if (cpu->leaving->thread.tid == event->tid &&
        machine->now - cpu->last_switch < SWITCH_COMPLETES_WITHIN &&
        (event->kind == EVENT_SAMPLE ||
         (event->context != CONTEXT_TASK && !machine->trace->scoped)))
        return true;
    cpu->leaving = NULL;
    return false;
}

static inline Parties apply(Model *model, const Event *event, Cpu *cpu)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return apply_switch(model, event, cpu);
    case EVENT_SWITCH_IN:
    case EVENT_SWITCH_OUT:
        return apply_half_switch(model, event, cpu);
    case EVENT_ASLEEP:
    case EVENT_WAIT_TOTAL:
    case EVENT_TLB:
        return apply_remark(model, event);
    case EVENT_LOST:
        apply_loss(model, event);
        return (Parties){0};
    case EVENT_WAIT_STAT:
        if (event->wait_stat.sleeper_stack)
            return (Parties){NULL, apply_wait_stat(model, event, cpu, NULL)};
        break;
    case EVENT_EXEC:
        settle_exec_tids(&model->machine, event);
        break;
    default:
        break;
    }
    Event interrupting;
    Task *current;
    if (G_UNLIKELY(is_amid_switch(&model->machine, event, cpu))) {
        interrupting = *event;
        interrupting.context = CONTEXT_HARDIRQ;
        event = &interrupting;
        current = cpu->leaving;
    } else {
        current = current_task(model, event, cpu);
    }
    return (Parties){current, apply_in_context(model, event, cpu, current)};
}

static void begin(Model *model, int64_t time)
{
    Machine *machine = &model->machine;
    model->begun = true;
    machine->start = machine->now = time;
    if (model->window.from > 0)
        machine->ledger.window.start = time + model->window.from;
    if (model->window.to < MAX_TIME)
        machine->ledger.window.end = time + model->window.to;
}

static inline void advance(Model *model, int64_t time)
{
    time = CLAMP(time, 0, MAX_TIME);
    if (G_UNLIKELY(!model->begun))
        begin(model, time);
    if (G_LIKELY(time >= model->machine.now))
        model->machine.now = time;
    else
        model->trace->quality.out_of_order++;
}

static void tell_observers(Model *model, const Event *event, const Cpu *cpu, Parties parties,
                           int64_t cpu_last_event)
{
    const Machine *machine = &model->machine;
    bool timeless = event->kind == EVENT_THREAD_INFO || event->kind == EVENT_LOST;
    if (!timeless &&
        (machine->now < machine->ledger.window.start || machine->now > machine->ledger.window.end))
        return;
    Occurrence occurrence = {
        .event = event,
        .time = machine->now,
        .cpu_last_event = MAX(cpu_last_event, machine->start),
        .current = parties.current ? parties.current->thread.id : NO_THREAD,
        .target = parties.target ? parties.target->thread.id : NO_THREAD,
        .in_interrupt =
            cpu ? interrupts_active(&cpu->interrupts, &model->interrupt_events, event->context)
                : event->context > CONTEXT_TASK,
    };
    for (guint i = 0; i < model->event_observers->len; i++) {
        const Observer *observer = &g_array_index(model->event_observers, Observer, i);
        if (observer->event_kinds & EVENT_BIT(event->kind))
            observer->event(observer->data, &occurrence);
    }
}

static void take_info(Model *model, const Event *event)
{
    const Task *alias = alias_of(model, event->tid);
    if (tid_is_valid(event->tid))
        task_table_inform(&model->machine.tasks, alias ? alias->thread.tid : event->tid, event,
                          model->machine.now);
}

/* A kernel that shifts its states gives itself away only when an idle task leaves a CPU. */
static void look_ahead_for_shifted_states(Model *model, const Event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (events[i].kind == EVENT_SWITCH && events[i].change.prev_tid == 0) {
            model->trace->quality.shifted_states = events[i].change.prev_state == TASK_SLEEPING;
            return;
        }
    }
}

static void take(void *data, const Event *events, size_t count)
{
    Model *model = data;
    Machine *machine = &model->machine;
    if (!model->counts[EVENT_SWITCH])
        look_ahead_for_shifted_states(model, events, count);
    for (const Event *event = events; event < events + count; event++) {
        Parties parties = {0};
        Cpu *cpu = NULL;
        int64_t cpu_last_event = 0;
        if (G_UNLIKELY(event->kind == EVENT_THREAD_INFO)) {
            take_info(model, event);
        } else {
            advance(model, event->time);
            cpu = machine_cpu(machine, event->cpu);
            cpu_last_event = cpu ? cpu->last_event : 0;
        }
        if (G_LIKELY(event->kind != EVENT_THREAD_INFO && event->kind != EVENT_OTHER)) {
            parties = apply(model, event, cpu);
            if (cpu) {
                cpu->last_event = machine->now;
                cpu->last_ticket = machine->ledger.added;
            }
            model->seen_context |= event->context != CONTEXT_UNKNOWN;
            model->seen_stack |= event->stack != 0;
        }
        model->counts[event->kind]++;
        if (model->observed_kinds & EVENT_BIT(event->kind))
            tell_observers(model, event, cpu, parties, cpu_last_event);
    }
}

static void warn_of_quality(Trace *trace)
{
    const Quality *quality = &trace->quality;
    const char *advice =
        "time that they may hide is counted as unknown. Record with a larger buffer";
    const char *places = quality->gaps == 1 ? "place" : "places";
    if (quality->lost_events)
        trace_warn(trace, "at least %" PRIu64 " events were lost, in %" PRIu64 " %s; %s",
                   quality->lost_events, quality->gaps, places, advice);
    else if (quality->gaps)
        trace_warn(trace, "events were lost in %" PRIu64 " %s; %s", quality->gaps, places, advice);
    if (quality->out_of_order)
        trace_warn(trace,
                   "time runs backwards at %" PRIu64
                   " events, which are given the time before them",
                   quality->out_of_order);
    if (quality->shifted_states)
        trace_warn(trace, "this kernel records each task state one too high (a fault of Linux 4.14 "
                          "to 4.19); corrected, but idle cannot be told from preempted");
}

void model_finish(Model *model)
{
    machine_finish(&model->machine);
    warn_of_quality(model->trace);
}

Trace *model_trace(const Model *model)
{
    return model->trace;
}

EventSink model_sink(Model *model)
{
    return (EventSink){take, model};
}

uint32_t model_thread_count(const Model *model)
{
    return model->machine.tasks.tasks->len;
}

const Thread *model_thread(const Model *model, ThreadId id)
{
    return &((const Task *)model->machine.tasks.tasks->pdata[id])->thread;
}

Span model_trace_span(const Model *model)
{
    return (Span){model->machine.start, model->machine.now};
}

Span model_span(const Model *model)
{
    Span trace = model_trace_span(model);
    Span window = model->machine.ledger.window;
    return (Span){CLAMP(window.start, trace.start, trace.end),
                  CLAMP(window.end, trace.start, trace.end)};
}

uint64_t model_event_count(const Model *model, EventKind kind)
{
    return model->counts[kind];
}

Capabilities model_capabilities(const Model *model)
{
    const uint64_t *counts = model->counts;
    unsigned entries = model->interrupt_events.entries;
    bool block_io = counts[EVENT_BLOCK_ISSUE] || counts[EVENT_BLOCK_COMPLETE];
    bool kvm_exits = counts[EVENT_KVM_ENTRY] && counts[EVENT_KVM_EXIT];
    return (Capabilities){
        .switches = counts[EVENT_SWITCH] || counts[EVENT_SWITCH_OUT] || counts[EVENT_SWITCH_IN],
        .wakeups = counts[EVENT_WAKING] || counts[EVENT_WAKEUP],
        .wakers = counts[EVENT_WAKING],
        .irq_context = model->seen_context,
        .irq_events = entries & (1U << IRQ_DEVICE | 1U << IRQ_SOFT),
        .timer_events = entries & (1U << IRQ_HRTIMER | 1U << IRQ_TIMER),
        .forks = counts[EVENT_FORK] || counts[EVENT_WAKEUP_NEW],
        .block_io = block_io,
        .iowait = model->machine.seen_iowait || model->seen_iowait_stat ||
                  counts[EVENT_BLOCK_COMPLETE] || stack_clues_any_kernel(&model->machine.clues),
        .kvm = counts[EVENT_KVM_ENTRY] || counts[EVENT_KVM_EXIT] || counts[EVENT_KVM_VCPU_WAKEUP] ||
               counts[EVENT_KVM_INJECT],
        .kvm_exits = kvm_exits,
        .samples = counts[EVENT_SAMPLE],
        .stacks = model->seen_stack,
        .tlb = counts[EVENT_TLB],
    };
}
