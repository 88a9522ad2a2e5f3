/* What is worked out about each vCPU of a trace, step by step: halts, requests, then waits. */
#pragma once

#include "query/vm/halts.h"
#include "query/vm/vm_finder.h"

/* A guest is in lockstep with a device if it kicks again within this fraction of a latency. */
enum { LOCKSTEP_RATIO = 6 };

/* In flight from `start` to `done`. */
typedef struct {
    int64_t start;
    int64_t answering; /* the device was last woken */
    int64_t done;
    ThreadId device; /* NO_THREAD if it is overdue at the trace's end */
    bool kicked;     /* `start` is its kick; else the device's previous completion */
    bool backend;    /* the device slept meanwhile, on a disk, a timer or a helper */
} Request;

/* A stretch that a vCPU spent waiting for a request. */
typedef struct {
    int64_t start, end;
    ThreadId device; /* as in Request */
    ThreadId rival;  /* another device that it waited for too, which was done first; or NO_THREAD */
    float head_start;  /* how long the request had been in flight, relative to the wait's length */
    float rival_share; /* of the wait's length */
} DeviceWait;

typedef struct {
    ThreadId thread;
    Vm *vm;
    GArray *halts;        /* Halt */
    bool halts_are_known; /* from KVM's events; else polling looks like running */
    GArray *requests;     /* Request; only until the waits are found */
    GArray *waits;        /* DeviceWait, in order and apart */
    int64_t inferred_ns;  /* of the waits: running time that was taken for polling */
    int64_t unclear_ns;   /* running time with a request in flight that may have been polling */
} GuestCpu;

typedef struct {
    const Model *model;
    const History *history;
    KvmLog *log;
    GPtrArray *cpus; /* GuestCpu, or NULL for a thread that is no vCPU; by ThreadId */
} Guests;

Guests *guests_new(const Model *model, const History *history, KvmLog *log, VmFinder *finder);
void guests_free(Guests *guests);

static inline GuestCpu *guest_cpu(const Guests *guests, ThreadId thread)
{
    return thread < guests->cpus->len ? guests->cpus->pdata[thread] : NULL;
}

/* The steps. The first also fills in each VM's devices. */
void find_requests(const Guests *guests);
void find_waits(const History *history, GuestCpu *cpu);

/* Of an array of int64_t, which it sorts; 0 if that is empty. */
int64_t percentile_of(GArray *values, unsigned percent);
