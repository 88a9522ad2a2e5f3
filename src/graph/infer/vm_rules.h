/* The rules that find a guest's requests, in the order in which they run, and their thresholds.
 * No threshold is a time: each is a count, or a ratio to something that the trace measures. */
#pragma once

#include "graph/vm/bursts.h"

enum {
    /* Work is brief up to this many times the guest's median timer tick, or this fraction of the
     * halt before it. */
    BRIEF_TICKS = 6,
    BRIEF_RATIO = 50,
    /* A guest is in lockstep with a device if it kicks again within this fraction of a latency. */
    LOCKSTEP_RATIO = 6,
    /* So many like events are no chance, if there is little against them. */
    FEW_EVENTS = 3,
    MANY_EVENTS = 8,
    /* Something that is still going on when the trace ends counts from this fraction of it on. */
    LASTING_RATIO = 10,
};

/* For each thread that deals with vCPUs. */
void infer_async_page_faults(const VmWaits *waits, const ThreadBursts *thread);
/* The bursts that it explains become TRIGGER_PACKET. */
void infer_network_replies(const VmWaits *waits, ThreadBursts *thread);
void infer_device_requests(const VmWaits *waits, const ThreadBursts *thread);

/* Then for all the VMs. */
void infer_pauses(const VmWaits *waits);
void infer_background_requests(const VmWaits *waits);
void infer_unfinished_requests(const VmWaits *waits);
void infer_unexplained_halts(const VmWaits *waits);
