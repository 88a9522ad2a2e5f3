/* Gives each moment of wall-clock time to one of several vCPUs, and so to one cause. */
#pragma once

#include "query/vm/phases.h"

typedef struct {
    Span span;
    ThreadId vcpu;
    const Phase *phase;
    bool others_work; /* it waits for a device while another vCPU has work */
} Moment;

typedef void (*MomentVisitor)(void *data, const Moment *moment);

/* `vcpus` holds ThreadId and is not empty. The moments tile `span`, in order. */
void sweep_vcpus(const WaitGraph *graph, const VmWaits *vm_waits, const GArray *vcpus, Span span,
                 MomentVisitor visit, void *data);
