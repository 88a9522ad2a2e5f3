/* A virtual machine, as the host's trace shows it. */
#pragma once

#include "model/thread.h"

typedef struct {
    ThreadId thread;
    uint32_t number; /* the guest's own where the trace tells, else a free one */
} Vcpu;

typedef struct {
    const char *id;   /* interned and unique: "vm" and its pid, or else its first vCPU's tid */
    const char *name; /* interned and unique: its own where that is known, else `id` */
    int32_t pid;      /* NO_TID if the trace does not tell */
    GArray *vcpus;    /* Vcpu, by number; never empty */
    GArray *devices;  /* ThreadId, ascending: those that served its requests, once they are found */
    bool guessed;     /* only the order of tids says that these vCPUs belong together */
    /* The most work that the guest's handling of a tick or an interrupt takes, once its halts are
     * found. A vCPU that runs longer between two halts has work of its own. */
    int64_t brief_ns;
} Vm;

static inline ThreadId vm_vcpu(const Vm *vm, guint index)
{
    return g_array_index(vm->vcpus, Vcpu, index).thread;
}
