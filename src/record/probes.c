#include "record/probes.h"

#include "base/units.h"
#include "record/hooks.h"
#include "record/libbpf_setup.h"
#include "record/system_calls.h"
#include "recorder.skel.h"
#include "recorder_direct.skel.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_RINGS = 16,
    DEFAULT_BUFFER = 16 << 20,
    MIN_DEFAULT_RING = 2 << 20,
    MAX_RING = 1 << 30,
    RING_BYTES_PER_BUFFER_BYTE = 8,
    SCAN_READ_SIZE = 1 << 16,
};
#define INITIAL_PID_NAMESPACE 0xeffffffcU

struct Probes {
    struct recorder_bpf *bpf;
    GPtrArray *links;
    struct bpf_link *scanner;
    GArray *rings;
    CpuBuffers *cpu_buffers;
    int64_t clock_shift;
    Trace *trace;
};

static void destroy_link(void *link)
{
    bpf_link__destroy(link);
}

static void close_descriptor(void *fd)
{
    close(*(int *)fd);
}

static bool fail_in_kernel(const char *action, GError **error)
{
    int cause = errno;
    if (cause == EPERM)
        return fail(
            error,
            "cannot %s: the kernel forbids it, even to this user. That is so in a user "
            "namespace, under a container's seccomp filter and with lockdown=confidentiality",
            action);
    return fail(error, "cannot %s: %s\n%s", action, g_strerror(cause), bpf_messages());
}

static uint32_t own_pid_namespace(void)
{
    struct stat status;
    bool nested = stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE;
    return nested ? (uint32_t)status.st_ino : 0;
}

/* A few large rings, each shared by some CPUs, hold a burst on one CPU better than many small. */
static bool create_rings(Probes *probes, uint64_t buffer_size, GError **error)
{
    uint32_t count = (uint32_t)MIN(sysconf(_SC_NPROCESSORS_ONLN), MAX_RINGS);
    uint64_t share =
        buffer_size ? buffer_size / count : MAX(DEFAULT_BUFFER / count, MIN_DEFAULT_RING);
    uint32_t size = (uint32_t)getpagesize();
    while (size < MAX_RING && 2 * (uint64_t)size <= share)
        size *= 2;
    for (uint32_t i = 0; i < count; i++) {
        int ring = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "whywait_ring", 0, 0, size, NULL);
        if (ring < 0)
            return fail_in_kernel("create a ring buffer", error);
        g_array_append_val(probes->rings, ring);
    }
    struct recorder_bpf *bpf = probes->bpf;
    bpf->rodata->settings.ring_count = count;
    bpf->rodata->settings.wake_reader_at = size / 4;
    bpf_map__set_max_entries(bpf->maps.rings, count);
    bpf_map__set_inner_map_fd(bpf->maps.rings, g_array_index(probes->rings, int, 0));
    cpu_buffers_configure(bpf, (uint64_t)count * size / RING_BYTES_PER_BUFFER_BYTE);
    return true;
}

static RawUnwind raw_unwind_of(Unwind unwind)
{
    if (unwind == UNWIND_AUTO)
        return RAW_UNWIND_AUTO;
    return unwind == UNWIND_DWARF ? RAW_UNWIND_COPY : RAW_UNWIND_FRAME_POINTERS;
}

static void configure(struct recorder_bpf *bpf, const RecordOptions *options, Targets targets)
{
    bpf->rodata->settings = (RawSettings){.cgroup_id = targets.cgroup_id,
                                          .target_pid = targets.pid,
                                          .own_pid = getpid(),
                                          .cpu_count = (uint32_t)libbpf_num_possible_cpus(),
                                          .held_pid = targets.held_program ? targets.pid : 0,
                                          .pid_namespace = own_pid_namespace(),
                                          .scope = targets.scope,
                                          .stacks = options->unwind != UNWIND_NONE,
                                          .unwind = raw_unwind_of(options->unwind),
                                          .summary = options->summary};
    for (size_t i = 0; i < RAW_MAX_CALLS; i++)
        bpf->rodata->calls[i] = system_calls[i].arguments;
    uint32_t stacks = options->summary ? options->max_stacks : 1;
    bpf_map__set_max_entries(bpf->maps.threads, options->max_threads);
    bpf_map__set_max_entries(bpf->maps.queues, (uint32_t)libbpf_num_possible_cpus());
    bpf_map__set_max_entries(bpf->maps.totals, stacks);
    bpf_map__set_max_entries(bpf->maps.known_stacks, stacks);
}

static bool load(Probes *probes, GError **error)
{
    struct recorder_bpf *bpf = probes->bpf;
    if (recorder_bpf__load(bpf) != 0)
        return fail_in_kernel("load the BPF programs", error);
    for (uint32_t i = 0; i < probes->rings->len; i++) {
        if (bpf_map_update_elem(bpf_map__fd(bpf->maps.rings), &i,
                                &g_array_index(probes->rings, int, i), BPF_ANY) != 0)
            return fail_in_kernel("install a ring buffer", error);
    }
    probes->cpu_buffers = cpu_buffers_map(bpf);
    if (!probes->cpu_buffers)
        return fail_in_kernel("map the CPUs' buffers", error);
    probes->scanner = bpf_program__attach_iter(bpf->progs.scan_threads, NULL);
    return probes->scanner || fail_in_kernel("attach the scan of threads", error);
}

/* The two builds of the programs have the same names and variables, so one skeleton serves. */
static bool open_programs(Probes *probes, bool direct_loads)
{
    G_STATIC_ASSERT(sizeof(struct recorder_bpf__bss) == sizeof(struct recorder_direct_bpf__bss));
    struct recorder_bpf *bpf = probes->bpf = calloc(1, sizeof *bpf);
    if (!bpf || recorder_bpf__create_skeleton(bpf) != 0)
        return false;
    if (direct_loads)
        bpf->skeleton->data = recorder_direct_bpf__elf_bytes(&bpf->skeleton->data_sz);
    return bpf_object__open_skeleton(bpf->skeleton, NULL) == 0;
}

static Probes *set_up(const RecordOptions *options, Targets targets, Trace *trace,
                      const struct btf *btf, bool direct_loads, GError **error)
{
    g_autoptr(Probes) probes = g_new(Probes, 1);
    *probes = (Probes){.links = g_ptr_array_new_with_free_func(destroy_link),
                       .rings = g_array_new(false, false, sizeof(int)),
                       .trace = trace};
    g_array_set_clear_func(probes->rings, close_descriptor);
    if (!open_programs(probes, direct_loads)) {
        fail_in_kernel("open the BPF programs", error);
        return NULL;
    }
    configure(probes->bpf, options, targets);
    trace_set_fact(trace, "kernel_reads", direct_loads ? "direct" : "through a helper");
    bool ok = hooks_choose(probes->bpf, btf, options, trace, error) &&
              create_rings(probes, options->buffer_size, error) && load(probes, error) &&
              hooks_attach(probes->bpf, probes->links, trace, error);
    return ok ? g_steal_pointer(&probes) : NULL;
}

/* A verifier that refuses the direct loads may still take the slower build. */
static Probes *set_up_fastest(const RecordOptions *options, Targets targets, Trace *trace,
                              GError **error)
{
    struct btf *btf = btf__load_vmlinux_btf();
    if (!btf) {
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "this kernel has no BTF (/sys/kernel/btf/vmlinux): boot one that was built "
                    "with CONFIG_DEBUG_INFO_BTF=y, as most distributions' are");
        return NULL;
    }
    Probes *probes = NULL;
    if (btf__find_by_name_kind(btf, "bpf_rdonly_cast", BTF_KIND_FUNC) >= 0)
        probes = set_up(options, targets, trace, btf, true, NULL);
    if (!probes)
        probes = set_up(options, targets, trace, btf, false, error);
    btf__free(btf);
    return probes;
}

Probes *probes_new(const RecordOptions *options, Targets targets, Trace *trace, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Probes *probes = bpf_prepare(&cause) ? set_up_fastest(options, targets, trace, &cause) : NULL;
    if (!probes)
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED, "%s\n" OTHER_RECORDERS, cause->message);
    return probes;
}

void probes_free(Probes *probes)
{
    g_ptr_array_unref(probes->links);
    bpf_link__destroy(probes->scanner);
    g_clear_pointer(&probes->cpu_buffers, cpu_buffers_free);
    recorder_bpf__destroy(probes->bpf);
    g_array_unref(probes->rings);
    g_free(probes);
}

static bool read_scan(int fd, GByteArray *records)
{
    for (;;) {
        guint have = records->len;
        g_byte_array_set_size(records, have + SCAN_READ_SIZE);
        ssize_t got = read(fd, records->data + have, SCAN_READ_SIZE);
        g_byte_array_set_size(records, have + (guint)MAX(got, 0));
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            return got == 0;
    }
}

GByteArray *probes_scan(Probes *probes, RawScan scan, int64_t overdue_before, GError **error)
{
    RawControl *control = &probes->bpf->bss->control;
    control->scan = scan;
    control->overdue_before = (uint64_t)overdue_before;
    g_autoptr(GByteArray) records = g_byte_array_new();
    int fd = bpf_iter_create(bpf_link__fd(probes->scanner));
    int64_t before = probes_now(probes);
    bool ok = (fd >= 0 && read_scan(fd, records)) || fail_in_kernel("scan the threads", error);
    int64_t started = probes_start_time(probes);
    if (scan == SCAN_START && (started < before || started > probes_now(probes)))
        probes->clock_shift = started - before;
    if (fd >= 0)
        close(fd);
    return ok ? g_steal_pointer(&records) : NULL;
}

int64_t probes_start_time(const Probes *probes)
{
    return (int64_t)probes->bpf->bss->control.started;
}

int64_t probes_now(const Probes *probes)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec + probes->clock_shift;
}

void probes_stop(Probes *probes)
{
    g_atomic_int_set(&probes->bpf->bss->control.armed, false);
    if (probes->bpf->bss->connections_overflowed)
        trace_warn(probes->trace,
                   "more than %d connections were open at once, so the longest idle were "
                   "forgotten: their requests that were under way are not counted",
                   RAW_MAX_CONNECTIONS);
}

const GArray *probes_rings(const Probes *probes)
{
    return probes->rings;
}

CpuBuffers *probes_cpu_buffers(const Probes *probes)
{
    return probes->cpu_buffers;
}

PythonWatch *probes_watch_pythons(Probes *probes)
{
    return python_watch_new(&probes->bpf->bss->python_processes,
                            bpf_map__fd(probes->bpf->maps.python_execs));
}

int probes_step_table(const Probes *probes)
{
    bool is_used = probes->bpf->rodata->settings.unwind == RAW_UNWIND_AUTO;
    return is_used ? bpf_map__fd(probes->bpf->maps.steps) : -1;
}

bool probes_sample_on(Probes *probes, int perf_event)
{
    /* A bpf_link would close the event, which is not ours. */
    return ioctl(perf_event, PERF_EVENT_IOC_SET_BPF,
                 bpf_program__fd(probes->bpf->progs.on_sample)) == 0;
}

GArray *probes_losses(const Probes *probes)
{
    GArray *losses = g_array_new(false, true, sizeof(RawLoss));
    g_array_set_size(losses, (guint)libbpf_num_possible_cpus());
    bpf_map_lookup_elem(bpf_map__fd(probes->bpf->maps.losses), &(uint32_t){0}, losses->data);
    return losses;
}

GArray *probes_connections(const Probes *probes)
{
    int map = bpf_map__fd(probes->bpf->maps.connections);
    GArray *connections = g_array_new(false, false, sizeof(RawConnection));
    uint64_t next;
    for (const void *key = NULL; bpf_map_get_next_key(map, key, &next) == 0; key = &next) {
        RawConnection connection;
        if (bpf_map_lookup_elem(map, &next, &connection) == 0)
            g_array_append_val(connections, connection);
    }
    return connections;
}

void probes_close_totals(Probes *probes)
{
    g_atomic_int_xor(&probes->bpf->bss->control.generation, 1);
}

GArray *probes_take_totals(Probes *probes)
{
    int map = bpf_map__fd(probes->bpf->maps.totals);
    GArray *totals = g_array_new(false, false, sizeof(Total));
    Total next;
    for (const void *key = NULL; bpf_map_get_next_key(map, key, &next.key) == 0; key = &next.key) {
        if (next.key.generation != probes->bpf->bss->control.generation &&
            bpf_map_lookup_elem(map, &next.key, &next.total) == 0)
            g_array_append_val(totals, next);
    }
    for (guint i = 0; i < totals->len; i++)
        bpf_map_delete_elem(map, &g_array_index(totals, Total, i).key);
    return totals;
}

bool probes_know_stack(const void *probes, uint64_t hash)
{
    const struct recorder_bpf *bpf = ((const Probes *)probes)->bpf;
    return bpf_map_lookup_elem(bpf_map__fd(bpf->maps.known_stacks), &hash, &(uint8_t){0}) == 0;
}
