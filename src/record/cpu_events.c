#include "record/cpu_events.h"

#include "base/units.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

enum { BUFFER_BYTES = 256 << 10 };

struct CpuEvents {
    int map; /* libbpf wants one to file the events in */
    struct perf_buffer *buffers;
    RawBatch *batch;
};

typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint8_t build_id_size, reserved[3], build_id[20]; /* else the device and inode */
    uint32_t protection, flags;
    char path[];
} PerfMmap;

typedef struct {
    struct perf_event_header header;
    uint32_t pid, tid;
} PerfComm;

static void add_mapping(RawBatch *batch, const PerfMmap *mmap, uint64_t time)
{
    size_t size = sizeof(RawMap) + strlen(mmap->path) + 1;
    g_autofree RawMap *map = g_malloc0(size);
    *map = (RawMap){
        {time, (int32_t)mmap->pid, .kind = RAW_MAP}, mmap->start, mmap->size, mmap->offset};
    if (mmap->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        map->build_id.size = MIN(mmap->build_id_size, sizeof mmap->build_id);
        memcpy(map->build_id.bytes, mmap->build_id, map->build_id.size);
    }
    g_strlcpy(map->path, mmap->path, size - sizeof *map);
    raw_batch_add(batch, &map->event, size);
}

static enum bpf_perf_event_ret take_record(void *data, G_GNUC_UNUSED int cpu,
                                           struct perf_event_header *header)
{
    RawBatch *batch = ((CpuEvents *)data)->batch;
    RawEvent event = {0};
    memcpy(&event.time, (char *)header + header->size - sizeof event.time, sizeof event.time);
    if (header->type == PERF_RECORD_MMAP2) {
        add_mapping(batch, (const PerfMmap *)header, event.time);
    } else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        event.kind = RAW_UNMAP_ALL;
        event.tid = (int32_t)((const PerfComm *)header)->pid;
        raw_batch_add(batch, &event, sizeof event);
    } else if (header->type == PERF_RECORD_LOST) {
        event.kind = RAW_MAPS_LOST;
        raw_batch_add(batch, &event, sizeof event);
    }
    return LIBBPF_PERF_EVENT_CONT;
}

static struct perf_buffer *open_buffers(CpuEvents *events, uint32_t frequency, bool build_ids)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = frequency ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
        .sample_period = frequency ? SECOND / frequency : 0,
        .sample_type = PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .exclude_idle = true,
        .mmap = true,
        .mmap2 = true,
        .build_id = build_ids,
        .comm = true,
        .comm_exec = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    return perf_buffer__new_raw(events->map, (size_t)(BUFFER_BYTES / getpagesize()), &attributes,
                                take_record, events, NULL);
}

static bool open_events(CpuEvents *events, Probes *probes, uint32_t frequency)
{
    events->buffers = open_buffers(events, frequency, true);
    if (!events->buffers) /* build ids came with Linux 5.12 */
        events->buffers = open_buffers(events, frequency, false);
    if (!events->buffers)
        return false;
    for (size_t i = 0; frequency && i < perf_buffer__buffer_cnt(events->buffers); i++) {
        if (!probes_sample_on(probes, perf_buffer__buffer_fd(events->buffers, i)))
            return false;
    }
    return true;
}

CpuEvents *cpu_events_new(Probes *probes, uint32_t frequency, Trace *trace)
{
    g_autoptr(CpuEvents) events = g_new0(CpuEvents, 1);
    events->map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "whywait_cpus", sizeof(int),
                                 sizeof(int), (uint32_t)libbpf_num_possible_cpus(), NULL);
    if (events->map >= 0 && open_events(events, probes, frequency))
        return g_steal_pointer(&events);
    trace_warn(trace,
               "perf events were refused (%s), so there are no CPU samples, and code that was "
               "loaded during the recording may have no names; see kernel.perf_event_paranoid",
               g_strerror(errno));
    return NULL;
}

void cpu_events_free(CpuEvents *events)
{
    perf_buffer__free(events->buffers);
    if (events->map >= 0)
        close(events->map);
    g_free(events);
}

void cpu_events_collect(CpuEvents *events, RawBatch *batch)
{
    events->batch = batch;
    perf_buffer__consume(events->buffers);
}
