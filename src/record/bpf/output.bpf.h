/* Settings, each CPU's state, and the way out to the loader. */
#pragma once

#include "record/bpf/cpu_buffer.h"
#include "record/bpf/kernel.bpf.h"
#include "record/bpf/loop_timer.bpf.h"

enum { MAX_BRACKETS = 4, EVENTS_PER_FILL_CHECK = 64 };

const volatile RawSettings settings = {.ring_count = 1};
volatile RawControl control = {};

/* An interrupt, softirq or timer that a CPU is in. */
typedef struct {
    __u64 source;
    __u8 origin, context;
    __u8 opener; /* Opener */
} Bracket;

/* A wait that has ended, and whose stack is to be taken once its thread is on the CPU. */
typedef struct {
    __u64 waiting_ns, runnable_ns;
    __u32 stands_for;
    __u8 state, pending;
} Resumption;

typedef struct {
    __u64 switched_at;
    __u64 stacks_paid_until; /* see sampling.bpf.h */
    __u64 current;           /* the task that was last seen to come in */
    __u64 sender;  /* the task whose packets to this host the next NET_RX softirq delivers */
    __u64 address; /* storing a pointer here makes it a number */
    __u32 depth;
    __u32 sent;
    __u32 has_loss;
    __u32 connections; /* how many it has numbered */
    __s32 server;      /* the tid of the task on it, if that is a target that serves requests */
    LoopTimer servers_timer;
    Bracket brackets[MAX_BRACKETS];
    /* On PREEMPT_RT a softirq can be preempted: its task, and the brackets that it was in. */
    __u64 suspended;
    __u32 suspended_depth;
    Bracket suspended_brackets[MAX_BRACKETS];
    Resumption resumption;
} Cpu;

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, Cpu);
} cpus SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, RawLoss);
} losses SEC(".maps");

/* The loader sets the number of rings and their size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} rings SEC(".maps");

/* The loader sets the number of these and their size. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(RawCpuBuffer));
} cpu_buffers SEC(".maps");

/* NULL while the recording is not under way. */
static __always_inline Cpu *this_cpu(void)
{
    __u32 zero = 0;
    return control.armed ? bpf_map_lookup_elem(&cpus, &zero) : NULL;
}

static __always_inline RawLoss *this_cpus_loss(void)
{
    __u32 zero = 0;
    return bpf_map_lookup_elem(&losses, &zero);
}

static __always_inline void begin_event(RawEvent *event, RawKind kind, __s32 tid, __u64 time)
{
    __builtin_memset(event, 0, sizeof *event);
    event->time = time;
    event->tid = tid;
    event->cpu = bpf_get_smp_processor_id();
    event->kind = kind;
}

static __noinline int count_lost_event(Cpu *cpu)
{
    RawLoss *loss = this_cpus_loss();
    if (loss)
        loss->events++;
    cpu->has_loss = true;
    return 0;
}

static __noinline int announce_loss(Cpu *cpu, void *ring, __u64 time)
{
    RawLoss *loss = this_cpus_loss();
    if (!loss)
        return false;
    RawEvent event;
    begin_event(&event, RAW_LOST, RAW_NO_TID, time);
    event.lost = loss->events;
    if (bpf_ringbuf_output(ring, &event, sizeof event, BPF_RB_NO_WAKEUP) != 0)
        return false;
    loss->events = 0;
    cpu->has_loss = false;
    return true;
}

/* The loader polls, and is woken only when a ring fills: a wake-up costs more than an event. */
static __always_inline bool emit(Cpu *cpu, RawEvent *event, __u64 size)
{
    __u32 index = event->cpu % settings.ring_count;
    void *ring = bpf_map_lookup_elem(&rings, &index);
    if (!ring)
        return false;
    __u64 flags = BPF_RB_NO_WAKEUP;
    cpu->sent += size / sizeof *event;
    if (cpu->sent >= EVENTS_PER_FILL_CHECK) {
        cpu->sent = 0;
        if (bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > settings.wake_reader_at)
            flags = BPF_RB_FORCE_WAKEUP;
    }
    if ((!cpu->has_loss || announce_loss(cpu, ring, event->time)) &&
        bpf_ringbuf_output(ring, event, size, flags) == 0)
        return true;
    count_lost_event(cpu);
    return false;
}

/* For a record without a stack; false if it has to be emitted instead. `exchange` is NULL but for a
 * RAW_REPLY. Only one of the programs that call this may be preemptible, or two could each find the
 * buffer free. */
static __always_inline bool add_to_cpu_buffer(const Cpu *cpu, const RawEvent *event,
                                              const RawExchange *exchange)
{
    __u32 index = event->cpu, slots = settings.buffer_slots;
    volatile RawCpuBuffer *buffer = slots ? bpf_map_lookup_elem(&cpu_buffers, &index) : NULL;
    if (!buffer || buffer->in_use || cpu->has_loss)
        return false;
    buffer->in_use = true;
    __u32 written = buffer->written, end = written + (exchange ? SLOTS_PER_MARK : 1);
    bool fits = end - buffer->taken <= slots;
    if (fits) {
        RawMark *slot = (RawMark *)&buffer->slots[written & (slots - 1)];
        slot->event = *event;
        slot->event.flags = event->flags | RAW_BUFFERED;
        if (exchange)
            slot->exchange = *exchange;
        barrier();
        buffer->written = end;
    }
    buffer->in_use = false;
    return fits;
}

static __always_inline bool emit_frequent(Cpu *cpu, RawEvent *event)
{
    return add_to_cpu_buffer(cpu, event, NULL) || emit(cpu, event, sizeof *event);
}
