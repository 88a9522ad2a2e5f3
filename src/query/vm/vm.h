/* A virtual machine, as the host's trace shows it. */
#pragma once

#include "model/thread.h"

typedef struct {
    ThreadId thread;
    uint32_t number; /* the guest's own where the trace tells, else a free one */
} Vcpu;

typedef struct {
    const char *name; /* interned and unique: "vm" and its pid, or else its first vCPU's tid */
    int32_t pid;      /* NO_TID if the trace does not tell */
    GArray *vcpus;    /* Vcpu, by number; never empty */
    GArray *devices;  /* ThreadId, ascending: those that served its requests, once it is studied */
    bool guessed;     /* only the order of tids says that these vCPUs belong together */
} Vm;
