#include "record/tlb/probes.h"

#include "base/intern.h"
#include "event/tlb.h"
#include "record/libbpf_setup.h"
#include "record/source.h"
#include "record/tlb/pairing.h"
#include "record/tlb/probe_calibration.h"
#include "record/tlb/target.h"
#include "record/tlb/uprobes.h"

#include "tlb.skel.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* So that a flood of flushes cannot keep the caller from its other duties. */
enum { MAX_HITS_PER_POLL = 1 << 17, POLL_IS_FULL = -EAGAIN };

struct TlbProbes {
    pid_t pid;
    QemuLayout *layout;
    struct tlb_bpf *bpf;
    struct ring_buffer *ring;
    Uprobes *uprobes; /* NULL once detached */
    Pairing *pairing; /* NULL while the probes' cost is measured */
    EventSink sink;
    uint32_t hits_left;
    int64_t cost;
    int64_t reached; /* the time of the last flush that was passed on */
    bool saw_flush;
};

static int take_hit(void *data, void *hit, size_t size)
{
    TlbProbes *probes = data;
    Event event;
    if (probes->pairing && size >= sizeof(ProbeHit) && pairing_take(probes->pairing, hit, &event)) {
        probes->saw_flush = true;
        probes->reached = event.time;
        probes->sink.take(probes->sink.data, &event, 1);
    }
    return --probes->hits_left ? 0 : POLL_IS_FULL;
}

/* False if hits are left. */
static bool consume(TlbProbes *probes, EventSink sink)
{
    probes->sink = sink;
    probes->hits_left = MAX_HITS_PER_POLL;
    return ring_buffer__consume(probes->ring) != POLL_IS_FULL;
}

static bool fail_in_kernel(const char *action, GError **error)
{
    int cause = errno;
    return fail(
        error, "cannot %s: %s.\n%s", action, g_strerror(cause),
        cause == EACCES || cause == EPERM
            ? "Uprobes need root (CAP_SYS_ADMIN): run whywait with sudo"
            : "It takes Linux 5.15 or later, with CONFIG_UPROBE_EVENTS and CONFIG_BPF_EVENTS");
}

static bool load(TlbProbes *probes, GError **error)
{
    struct tlb_bpf *bpf = probes->bpf = tlb_bpf__open();
    if (!bpf)
        return fail_in_kernel("open the eBPF programs", error);
    bpf->rodata->cpu_index_offset = probes->layout->cpu_index_offset;
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    bpf->rodata->pid_namespace_device = pid_namespace.st_dev;
    bpf->rodata->pid_namespace_inode = pid_namespace.st_ino;
    uprobes_prepare(probes->uprobes, bpf->progs.tlb_entry);
    uprobes_prepare(probes->uprobes, bpf->progs.tlb_return);
    if (tlb_bpf__load(bpf) == 0)
        probes->ring = ring_buffer__new(bpf_map__fd(bpf->maps.hits), take_hit, probes, NULL);
    return probes->ring || fail_in_kernel("load the eBPF programs", error);
}

/* `places` has each site's offset in the file, or 0. */
static bool attach(TlbProbes *probes, pid_t pid, const char *path,
                   const uint64_t places[SITE_COUNT], GError **error)
{
    const struct bpf_program *programs[] = {probes->bpf->progs.tlb_entry,
                                            probes->bpf->progs.tlb_return};
    for (int at_return = 0; at_return <= 1; at_return++) {
        uint64_t offsets[SITE_COUNT];
        uint64_t cookies[SITE_COUNT];
        UprobeBatch batch = {pid, path, offsets, cookies, .at_return = at_return};
        for (int site = 0; site < SITE_COUNT; site++) {
            if (places[site] && (!at_return || site < SHAPE_COUNT || site == SITE_RESET)) {
                offsets[batch.count] = places[site];
                cookies[batch.count++] = site;
            }
        }
        if (!uprobes_attach(probes->uprobes, programs[at_return], &batch))
            return fail_in_kernel("attach a uprobe", error);
    }
    return true;
}

/* Runs the workers' own probes on a function of ours that does nothing. */
static bool measure_cost(TlbProbes *probes, GError **error)
{
    const QemuLayout *layout = probes->layout;
    const Function *commonest = code_decode(layout->code, layout->sites[SITE_PAGE]);
    EmptyFunction empty = empty_function(commonest->starts_with_push);
    uint64_t places[SITE_COUNT] = {[SITE_PAGE] = empty.file_offset};
    int64_t bare = median_call_time(empty, layout->cpu_index_offset);
    if (!attach(probes, getpid(), "/proc/self/exe", places, error))
        return false;
    probes->bpf->bss->enabled = true;
    probes->cost = MAX(median_call_time(empty, layout->cpu_index_offset) - bare, 1);
    probes->bpf->bss->enabled = false;
    consume(probes, (EventSink){0});
    return true;
}

static bool attach_sites(TlbProbes *probes, GError **error)
{
    const QemuLayout *layout = probes->layout;
    uint64_t places[SITE_COUNT];
    for (int site = 0; site < SITE_COUNT; site++)
        places[site] =
            layout->sites[site] ? code_file_offset(layout->code, layout->sites[site]) : 0;
    return attach(probes, probes->pid, code_path(layout->code), places, error);
}

TlbProbes *tlb_probes_attach(pid_t pid, const char *program, GError **error)
{
    QemuLayout *layout = target_resolve(pid, program, error);
    if (!layout)
        return NULL;
    g_autoptr(TlbProbes) probes = g_new(TlbProbes, 1);
    *probes = (TlbProbes){.pid = pid, .layout = layout, .uprobes = uprobes_new()};
    if (!bpf_prepare(error) || !load(probes, error) || !measure_cost(probes, error) ||
        !attach_sites(probes, error))
        return NULL;
    probes->pairing = pairing_new(layout, pid, !program);
    probes->bpf->bss->enabled = true;
    return g_steal_pointer(&probes);
}

void tlb_probes_free(TlbProbes *probes)
{
    g_clear_pointer(&probes->uprobes, uprobes_free);
    ring_buffer__free(probes->ring);
    tlb_bpf__destroy(probes->bpf);
    g_clear_pointer(&probes->pairing, pairing_free);
    qemu_layout_free(probes->layout);
    g_free(probes);
}

int tlb_probes_fd(const TlbProbes *probes)
{
    return ring_buffer__epoll_fd(probes->ring);
}

void tlb_probes_poll(TlbProbes *probes, EventSink sink)
{
    consume(probes, sink);
}

void tlb_probes_detach(TlbProbes *probes, EventSink sink)
{
    probes->bpf->bss->enabled = false;
    g_clear_pointer(&probes->uprobes, uprobes_free);
    while (!consume(probes, sink))
        continue;
}

bool tlb_probes_saw_flush(const TlbProbes *probes)
{
    return probes->saw_flush;
}

void tlb_probes_describe(const TlbProbes *probes, Trace *trace)
{
    uint64_t lost = probes->bpf->bss->lost + pairing_unreadable(probes->pairing);
    trace->quality.lost_tlb_hits = lost;
    trace_set_fact(trace, FACT_TLB_PROBE_POINTS, probes->layout->from_symbols ? "symbols" : "scan");
    trace_set_fact(trace, FACT_TLB_PROBE_COST, intern_printf("%" PRId64, probes->cost));
    trace_set_fact(trace, FACT_TLB_PENDING,
                   intern_printf("%" PRIu64, pairing_pending(probes->pairing)));
    trace_set_fact(trace, FACT_TLB_LOST, intern_printf("%" PRIu64, lost));
}

static void *start_source(pid_t pid, const char *program, GError **error)
{
    return tlb_probes_attach(pid, program, error);
}

static int64_t poll_source(void *state, EventSink sink)
{
    TlbProbes *probes = state;
    return consume(probes, sink) ? MAX_TIME : probes->reached;
}

static void count_losses(const void *probes, Quality *quality)
{
    quality->lost_tlb_hits =
        MAX(quality->lost_tlb_hits, ((const TlbProbes *)probes)->bpf->bss->lost);
}

static void stop_source(void *state, EventSink sink, Trace *trace)
{
    TlbProbes *probes = state;
    tlb_probes_detach(probes, sink);
    if (!probes->saw_flush)
        trace_warn(trace, "no TLB flush was seen. A QEMU under KVM has no emulated TLB (use "
                          "'whywait report'), and one with -daemonize needs -p PID");
    tlb_probes_describe(probes, trace);
    tlb_probes_free(probes);
}

const EventSource tlb_source = {start_source, poll_source, count_losses, stop_source};
