#include "formats/ftrace/order.h"

#include "base/error.h"
#include "base/units.h"

#include <inttypes.h>

enum {
    HELD_EVENTS = 4096, /* how many events of other CPUs may come between one and its stack */
    MAX_TWIN_DELAY = MILLISECOND,
    MAX_CLASHES = 4, /* on one CPU: files of one machine clash only where one ends */
};

/* The last event of a kind on a CPU, and the instances that have shown it. */
typedef struct {
    Event event;
    uint64_t instances;
} Sighting;

typedef struct {
    bool started;
    uint64_t last_event; /* its number, from 1; 0 if a stack would have nothing to belong to */
    bool has_kernel_stack, has_user_stack;
    Sighting *sightings; /* by EventKind; only in a trace with instances */
    uint64_t clashes;    /* see note_clash() */
} Cpu;

struct FtraceOrder {
    Trace *trace;
    EventSink sink;
    GArray *cpus;
    int64_t time;

    bool overrun;
    uint64_t overwritten; /* not yet reported */

    GPtrArray *instances; /* interned names; the top level is NULL */
    uint64_t instance_bit;
    uint64_t twins;
    const char *instance;
    uint64_t files; /* each says how many CPUs it has */
    const char *clashing[2];

    GArray *held; /* NULL unless stacks are wanted */
    uint64_t released;
};

static void clear_cpu(void *cpu)
{
    g_free(((Cpu *)cpu)->sightings);
}

FtraceOrder *ftrace_order_new(Trace *trace, EventSink sink, bool stacks)
{
    FtraceOrder *order = g_new(FtraceOrder, 1);
    *order = (FtraceOrder){
        .trace = trace,
        .sink = sink,
        .cpus = g_array_new(false, true, sizeof(Cpu)),
        .instances = g_ptr_array_new(),
        .held = stacks ? g_array_new(false, false, sizeof(Event)) : NULL,
    };
    g_array_set_clear_func(order->cpus, clear_cpu);
    return order;
}

void ftrace_order_free(FtraceOrder *order)
{
    g_array_unref(order->cpus);
    g_ptr_array_unref(order->instances);
    g_clear_pointer(&order->held, g_array_unref);
    g_free(order);
}

static Cpu *cpu_at(FtraceOrder *order, uint16_t index)
{
    if (index >= order->cpus->len)
        g_array_set_size(order->cpus, index + 1);
    return &g_array_index(order->cpus, Cpu, index);
}

static void release(FtraceOrder *order, size_t count)
{
    if (count == 0)
        return;
    order->sink.take(order->sink.data, (const Event *)order->held->data, count);
    g_array_remove_range(order->held, 0, count);
    order->released += count;
}

static void pass_on(FtraceOrder *order, const Event *events, size_t count)
{
    if (!order->held) {
        order->sink.take(order->sink.data, events, count);
        return;
    }
    uint64_t number = order->released + order->held->len;
    for (size_t i = 0; i < count; i++) {
        Cpu *cpu = cpu_at(order, events[i].cpu);
        number++;
        if (events[i].tid != NO_TID && events[i].kind != EVENT_THREAD_INFO) {
            cpu->last_event = number;
            cpu->has_kernel_stack = cpu->has_user_stack = false;
        }
    }
    g_array_append_vals(order->held, events, count);
}

/* A switch that another file's last one on this CPU did not lead up to. */
static void note_clash(FtraceOrder *order, Cpu *cpu, const Sighting *last, const Event *event)
{
    if (last->instances && !(last->instances & order->instance_bit) &&
        last->event.change.next_tid != event->change.prev_tid && ++cpu->clashes == MAX_CLASHES) {
        order->clashing[0] = order->instances->pdata[__builtin_ctzll(last->instances)];
        order->clashing[1] = order->instance;
    }
}

/* Two instances that record one tracepoint each stamp it with their own time. */
static bool is_twin(FtraceOrder *order, const Event *event)
{
    if (event->kind == EVENT_OTHER || event->kind == EVENT_THREAD_INFO || event->kind == EVENT_LOST)
        return false;
    Cpu *cpu = cpu_at(order, event->cpu);
    if (!cpu->sightings)
        cpu->sightings = g_new0(Sighting, EVENT_KIND_COUNT);
    Sighting *last = &cpu->sightings[event->kind];
    size_t start = offsetof(Event, change);
    bool twin = last->instances && !(last->instances & order->instance_bit) &&
                last->event.tid == event->tid && event->time - last->event.time <= MAX_TWIN_DELAY &&
                memcmp((const char *)&last->event + start, (const char *)event + start,
                       sizeof *event - start) == 0;
    if (!twin && event->kind == EVENT_SWITCH && order->files > 1)
        note_clash(order, cpu, last, event);
    if (!twin)
        *last = (Sighting){*event};
    last->instances |= order->instance_bit;
    return twin;
}

static void take_events(FtraceOrder *order, Event *events, size_t count)
{
    if (order->instances->len > 1) {
        size_t kept = 0;
        for (size_t i = 0; i < count; i++) {
            if (!is_twin(order, &events[i]))
                events[kept++] = events[i];
        }
        order->twins += count - kept;
        count = kept;
    }
    if (count)
        pass_on(order, events, count);
}

static void enter_instance(FtraceOrder *order, const char *name)
{
    enum { BITS = 64 };
    guint index;
    if (!g_ptr_array_find(order->instances, name, &index)) {
        index = MIN(order->instances->len, BITS - 1);
        if (index == order->instances->len)
            g_ptr_array_add(order->instances, (char *)name);
    }
    order->instance = name;
    order->instance_bit = UINT64_C(1) << index;
}

/* After an overrun each CPU's buffer reaches back a different way. */
static void start_cpu(FtraceOrder *order, const Event *first)
{
    Cpu *cpu = cpu_at(order, first->cpu);
    if (order->overrun && !cpu->started) {
        Event loss = {.kind = EVENT_LOST, .time = first->time, .tid = NO_TID, .cpu = first->cpu};
        loss.lost.count = order->overwritten;
        order->overwritten = 0;
        pass_on(order, &loss, 1);
    }
    cpu->started = true;
}

/* `callee`'s frames on top of `caller`. */
static StackId graft(StackTable *table, StackId caller, StackId callee)
{
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(Frame));
    for (; callee; callee = stack_caller(table, callee)) {
        Frame frame = stack_frame(table, callee);
        g_array_append_val(frames, frame);
    }
    for (guint i = frames->len; i-- > 0;)
        caller = stack_push(table, caller, &g_array_index(frames, Frame, i));
    return caller;
}

/* A second stack of one kind belongs to an event that an interrupt came after: it is dropped. */
static void attach_stack(FtraceOrder *order, const FtraceNote *note)
{
    Cpu *cpu = cpu_at(order, note->cpu);
    bool *attached =
        note->kind == NOTE_KERNEL_STACK ? &cpu->has_kernel_stack : &cpu->has_user_stack;
    if (cpu->last_event <= order->released || *attached)
        return;
    Event *event = &g_array_index(order->held, Event, cpu->last_event - order->released - 1);
    if (event->tid != note->tid)
        return;
    *attached = true;
    StackTable *table = order->trace->stacks;
    if (note->kind == NOTE_KERNEL_STACK)
        event->stack = chain_stack(note->chain, table, event->stack);
    else
        event->stack = graft(table, chain_stack(note->chain, table, 0), event->stack);
}

static void take_note(FtraceOrder *order, const FtraceNote *note, const Batch *batch)
{
    switch (note->kind) {
    case NOTE_CPU_COUNT:
        order->trace->cpus = MAX(order->trace->cpus, note->number);
        order->files++;
        break;
    case NOTE_OVERRUN:
        order->overrun = true;
        order->overwritten += note->number;
        break;
    case NOTE_FIRST_ON_CPU:
        start_cpu(order, &batch->events[note->position]);
        break;
    case NOTE_INSTANCE:
        enter_instance(order, note->instance);
        break;
    case NOTE_KERNEL_STACK:
    case NOTE_USER_STACK:
        attach_stack(order, note);
        break;
    }
}

/* A loss marker with no event after it is as late as anything that is known. */
static void time_last_losses(FtraceOrder *order, Batch *batch)
{
    size_t timed = batch->count;
    while (timed && batch->events[timed - 1].time == TIME_NOT_SEEN)
        timed--;
    if (timed)
        order->time = batch->events[timed - 1].time;
    for (size_t i = timed; i < batch->count; i++)
        batch->events[i].time = order->time;
}

void ftrace_order_take(void *data, Batch *batch)
{
    FtraceOrder *order = data;
    time_last_losses(order, batch);
    enter_instance(order, NULL);
    size_t position = 0;
    for (guint i = 0; i < batch->notes->len; i++) {
        const FtraceNote *note = &g_array_index(batch->notes, FtraceNote, i);
        if (note->position > position)
            take_events(order, batch->events + position, note->position - position);
        position = note->position;
        take_note(order, note, batch);
    }
    if (batch->count > position)
        take_events(order, batch->events + position, batch->count - position);
    if (order->held && order->held->len > 4 * HELD_EVENTS)
        release(order, order->held->len - HELD_EVENTS);
}

bool ftrace_order_finish(FtraceOrder *order, GError **error)
{
    if (order->clashing[0] && order->clashing[1])
        return fail(error,
                    "it merges the traces of two machines, %s and %s, whose CPUs and tids cannot "
                    "be told apart. "
                    "Give the files themselves:\nwhywait report HOST.dat --guest GUEST.dat",
                    order->clashing[0], order->clashing[1]);
    if (order->held)
        release(order, order->held->len);
    if (order->twins)
        trace_warn(order->trace,
                   "%" PRIu64
                   " events were recorded by more than one buffer instance; each is used once",
                   order->twins);
    return true;
}
