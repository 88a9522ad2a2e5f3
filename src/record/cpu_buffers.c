#include "record/cpu_buffers.h"

#include "record/bpf/cpu_buffer.h"
#include "recorder.skel.h"

#include <sys/mman.h>
#include <unistd.h>

enum { MIN_SLOTS = 64, MAX_SLOTS = 1 << 14 };

/* The programs rely on stores being seen in the order of their making. */
#ifdef __x86_64__
#define HAS_ORDERED_STORES true
#else
#define HAS_ORDERED_STORES false
#endif

struct CpuBuffers {
    uint8_t *memory;
    size_t buffer_size;
    uint32_t count, slots;
};

void cpu_buffers_configure(struct recorder_bpf *bpf, uint64_t bytes)
{
    /* A CPU with a higher number, if there are gaps, uses its ring alone. */
    uint32_t count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t slots = MAX_SLOTS;
    while (slots >= MIN_SLOTS && sizeof(RawEvent) * slots * count > bytes)
        slots /= 2;
    if (slots < MIN_SLOTS || !HAS_ORDERED_STORES || bpf->rodata->settings.summary)
        slots = 0;
    bpf->rodata->settings.buffer_slots = slots;
    bpf_map__set_max_entries(bpf->maps.cpu_buffers, count);
    /* The slot past the last is padded to a whole line. */
    bpf_map__set_value_size(bpf->maps.cpu_buffers,
                            sizeof(RawCpuBuffer) + slots * sizeof(RawEvent) + CACHE_LINE);
}

CpuBuffers *cpu_buffers_map(const struct recorder_bpf *bpf)
{
    const struct bpf_map *map = bpf->maps.cpu_buffers;
    CpuBuffers buffers = {NULL, bpf_map__value_size(map), bpf_map__max_entries(map),
                          bpf->rodata->settings.buffer_slots};
    buffers.memory = mmap(NULL, buffers.count * buffers.buffer_size, PROT_READ | PROT_WRITE,
                          MAP_SHARED, bpf_map__fd(map), 0);
    return buffers.memory == MAP_FAILED ? NULL : g_memdup2(&buffers, sizeof buffers);
}

void cpu_buffers_free(CpuBuffers *buffers)
{
    munmap(buffers->memory, buffers->count * buffers->buffer_size);
    g_free(buffers);
}

void cpu_buffers_collect(CpuBuffers *buffers, RawBatch *batch)
{
    for (uint32_t cpu = 0; cpu < buffers->count; cpu++) {
        RawCpuBuffer *buffer = (RawCpuBuffer *)(buffers->memory + cpu * buffers->buffer_size);
        uint32_t end = __atomic_load_n(&buffer->written, __ATOMIC_ACQUIRE);
        for (uint32_t at = buffer->taken; at != end;) {
            const RawEvent *event = &buffer->slots[at & (buffers->slots - 1)];
            /* With a constant size, the copy needs no call. */
            if (event->kind == RAW_REPLY)
                raw_batch_add(batch, event, sizeof(RawMark));
            else
                raw_batch_add(batch, event, sizeof *event);
            at += event->kind == RAW_REPLY ? SLOTS_PER_MARK : 1;
        }
        __atomic_store_n(&buffer->taken, end, __ATOMIC_RELEASE);
    }
}
