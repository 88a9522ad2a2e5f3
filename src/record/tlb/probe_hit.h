/* What the BPF programs tell user space. Both sides include this, after their own __u64. */
#pragma once

/* The functions that are probed. */
typedef enum {
    SITE_ALL, /* the three workers, numbered as TlbFlush.shape */
    SITE_PAGE,
    SITE_RANGE,
    SITE_QUEUE,      /* async_run_on_cpu */
    SITE_QUEUE_SAFE, /* async_safe_run_on_cpu */
    SITE_VM_START,   /* a binary may lack this one and those below */
    SITE_RESET,      /* cpu_reset */
    SITE_COMMIT,     /* tcg_commit_cpu, where its flush cannot be told by the return address */
    SITE_COUNT,
} Site;
enum { SHAPE_COUNT = SITE_RANGE + 1 };

/* A worker's hit is sent when it returns; SITE_RESET sends one at each end. Addresses are relative
 * to the site's own, so that it does not matter where QEMU was loaded. */
typedef struct {
    __u64 entered;
    __u64 returned; /* 0 for a hit at the entry */
    __s64 caller;   /* the return address */
    __s64 callback; /* the queued function */
    __u32 mmu_mask;
    __s32 vcpu; /* negative if it could not be read */
    __s32 tid;
    __u32 lost; /* hits lost so far; it wraps */
    __u16 cpu;
    __u8 site;
} ProbeHit;
