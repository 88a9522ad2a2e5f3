/* Uprobes on QEMU's TLB workers and on its vCPU work queue. They only read, and report. */
#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "record/tlb/probe_hit.h"

enum { RING_BYTES = 16 << 20, MAX_THREADS = 16384 };

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u32 cpu_index_offset;
const volatile __u64 pid_namespace_device, pid_namespace_inode; /* the loader's */
/* Set once every probe is in place, so that no request is seen whose work could go unseen. */
volatile __u32 enabled;
__u64 lost;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, RING_BYTES);
} hits SEC(".maps");

/* The worker that each thread is in. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MAX_THREADS);
    __type(key, __s32);
    __type(value, ProbeHit);
} working SEC(".maps");

static __always_inline void begin(ProbeHit *hit, Site site)
{
    __builtin_memset(hit, 0, sizeof *hit);
    hit->site = site;
    /* This fails for a QEMU in a container below the loader, which then sees the global tids. */
    struct bpf_pidns_info ids;
    if (bpf_get_ns_current_pid_tgid(pid_namespace_device, pid_namespace_inode, &ids, sizeof ids))
        ids.pid = bpf_get_current_pid_tgid();
    hit->tid = (__s32)ids.pid;
}

/* At a function's entry, whose first argument is a CPUState. */
static __always_inline void read_call(ProbeHit *hit, const struct pt_regs *regs)
{
    __u64 caller;
    if (bpf_probe_read_user(&caller, sizeof caller, (void *)PT_REGS_SP(regs)) ||
        bpf_probe_read_user(&hit->vcpu, sizeof hit->vcpu,
                            (void *)(PT_REGS_PARM1(regs) + cpu_index_offset)))
        hit->vcpu = -1;
    hit->caller = caller - PT_REGS_IP(regs);
}

static __always_inline void send(ProbeHit *hit)
{
    hit->cpu = bpf_get_smp_processor_id();
    hit->lost = lost;
    /* The reader polls. Waking it for every flush would take a CPU from the vCPUs. */
    __u64 filled = bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA);
    __u64 wakeup = filled > RING_BYTES / 4 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
    if (bpf_ringbuf_output(&hits, hit, sizeof *hit, wakeup))
        __sync_fetch_and_add(&lost, 1);
}

static __always_inline void enter_worker(ProbeHit *hit)
{
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    ProbeHit *slot = bpf_map_lookup_elem(&working, &tid);
    hit->entered = bpf_ktime_get_ns();
    if (slot)
        *slot = *hit;
    else if (bpf_map_update_elem(&working, &tid, hit, BPF_ANY))
        __sync_fetch_and_add(&lost, 1);
}

/* The cookie of every probe is its Site. */
SEC("uprobe") int tlb_entry(struct pt_regs *regs)
{
    if (!enabled)
        return 0;
    ProbeHit hit;
    begin(&hit, bpf_get_attach_cookie(regs));
    if (hit.site != SITE_VM_START)
        read_call(&hit, regs);
    if (hit.site == SITE_ALL)
        hit.mmu_mask = PT_REGS_PARM2(regs);
    if (hit.site < SHAPE_COUNT) {
        enter_worker(&hit);
        return 0;
    }
    hit.callback = PT_REGS_PARM2(regs) - PT_REGS_IP(regs);
    hit.entered = bpf_ktime_get_ns();
    send(&hit);
    return 0;
}

SEC("uretprobe") int tlb_return(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    if (!enabled)
        return 0;
    if (bpf_get_attach_cookie(regs) == SITE_RESET) {
        ProbeHit end;
        begin(&end, SITE_RESET);
        end.returned = now;
        send(&end);
        return 0;
    }
    __s32 tid = (__s32)bpf_get_current_pid_tgid();
    ProbeHit *hit = bpf_map_lookup_elem(&working, &tid);
    /* No entry was seen if the call began before `enabled`, or in a process that someone else
     * probes at the same place: classic return probes are not filtered by pid. */
    if (hit && !hit->returned) {
        hit->returned = now;
        send(hit);
    }
    return 0;
}
