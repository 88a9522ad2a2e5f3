/* Turns probe hits into finished flushes, by pairing each queued flush with its request. */
#pragma once

#include "event/event.h"
#include "record/tlb/qemu_layout.h"

typedef struct Pairing Pairing;

/* `layout` outlives it. Unless `guest_runs`, every flush is a start-up flush until the VM starts.
 */
Pairing *pairing_new(QemuLayout *layout, int32_t pid, bool guest_runs);
void pairing_free(Pairing *pairing);

/* Takes hits in the ring's order. True if this one finished a flush, which is then in `event`. */
bool pairing_take(Pairing *pairing, const ProbeHit *hit, Event *event);
/* Requests whose work has not been seen yet. */
uint64_t pairing_pending(const Pairing *pairing);
/* Hits that named no possible vCPU. */
uint64_t pairing_unreadable(const Pairing *pairing);
