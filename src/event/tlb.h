/* What a trace says of QEMU's TLB flushes besides EVENT_TLB. */
#pragma once

/* Far above any machine that QEMU models. */
enum { MAX_VCPUS = 1 << 16 };

/* Keys of Trace.facts. Recordings hold them, so they never change. */
#define FACT_TLB_PROBE_POINTS "tlb_probe_points" /* "symbols" or "scan" */
#define FACT_TLB_PROBE_COST "tlb_probe_cost_ns"  /* what the probes add to one flush */
#define FACT_TLB_PENDING "tlb_pending"           /* requests whose work was not seen */
#define FACT_TLB_LOST "tlb_lost"                 /* probe hits that were dropped */
