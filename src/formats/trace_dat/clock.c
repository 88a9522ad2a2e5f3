#include "formats/trace_dat/clock.h"

#include "event/event.h"

typedef struct {
    uint64_t time;
    int64_t offset;
    uint64_t scaling, fraction_bits;
} Correction;

void clock_clear(Clock *clock)
{
    g_clear_pointer(&clock->corrections, g_ptr_array_unref);
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = ((const Correction *)a)->time;
    uint64_t second = ((const Correction *)b)->time;
    return (first > second) - (first < second);
}

static GArray *read_cpu_corrections(Cursor *option)
{
    uint64_t size = (uint64_t)cursor_u32(option) * sizeof(uint64_t);
    Cursor times = cursor_slice(option, size);
    Cursor offsets = cursor_slice(option, size);
    Cursor scalings = cursor_slice(option, size);
    GArray *corrections = g_array_new(false, false, sizeof(Correction));
    while (cursor_left(&scalings)) {
        Correction correction = {.time = cursor_u64(&times)};
        correction.offset = (int64_t)cursor_u64(&offsets);
        correction.scaling = cursor_u64(&scalings);
        g_array_append_val(corrections, correction);
    }
    return corrections;
}

void clock_read_corrections(Clock *clock, Cursor option)
{
    enum { FLAG_INTERPOLATE = 1 };
    clock_clear(clock);
    cursor_u64(&option); /* the host's trace id */
    clock->interpolate = cursor_u32(&option) & FLAG_INTERPOLATE;
    uint32_t cpus = cursor_u32(&option);
    clock->corrections = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (uint32_t cpu = 0; cpu < MIN(cpus, MAX_CPUS) && !option.overrun; cpu++)
        g_ptr_array_add(clock->corrections, read_cpu_corrections(&option));
    /* Older files end here, and the cursor's zeros are then right. */
    for (guint cpu = 0; cpu < clock->corrections->len; cpu++) {
        GArray *corrections = clock->corrections->pdata[cpu];
        for (guint i = 0; i < corrections->len; i++)
            g_array_index(corrections, Correction, i).fraction_bits = cursor_u64(&option) % 64;
        g_array_sort(corrections, by_time);
    }
}

/* (value * factor) >> shift, with no overflow in between; 32-bit compilers have no wider type. */
static uint64_t multiply_and_shift(uint64_t value, uint64_t factor, unsigned shift)
{
    uint64_t low = (value & UINT32_MAX) * (factor & UINT32_MAX);
    uint64_t cross = (value >> 32) * (factor & UINT32_MAX) + (low >> 32);
    uint64_t middle = (value & UINT32_MAX) * (factor >> 32) + (cross & UINT32_MAX);
    uint64_t high = (value >> 32) * (factor >> 32) + (cross >> 32) + (middle >> 32);
    return shift ? high << (64 - shift) | (value * factor) >> shift : value * factor;
}

static uint64_t corrected(const Clock *clock, const GArray *corrections, uint64_t stamp)
{
    if (corrections->len == 0)
        return stamp;
    const Correction *before = &g_array_index(corrections, Correction, 0);
    const Correction *after = before + corrections->len - 1;
    while (after - before > 1) {
        const Correction *middle = before + (after - before) / 2;
        *(middle->time <= stamp ? &before : &after) = middle;
    }
    uint64_t time = multiply_and_shift(stamp, before->scaling, before->fraction_bits);
    time += (uint64_t)before->offset;
    if (!clock->interpolate || after->time == before->time)
        return time;
    double drift = (double)(int64_t)((uint64_t)after->offset - (uint64_t)before->offset) *
                   (double)(int64_t)(stamp - before->time) / (double)(after->time - before->time);
    return time + (uint64_t)(int64_t)CLAMP(drift, -(double)MAX_TIME, (double)MAX_TIME);
}

uint64_t clock_scale(const Clock *clock, uint16_t cpu, uint64_t stamp)
{
    if (clock->corrections && cpu < clock->corrections->len)
        stamp = corrected(clock, clock->corrections->pdata[cpu], stamp);
    return clock->multiplier ? multiply_and_shift(stamp, clock->multiplier, clock->shift % 64)
                             : stamp;
}

bool clock_counts_ticks(const char *name)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb", NULL};
    return g_strv_contains(counters, name);
}

bool clocks_agree(const char *name, const char *other)
{
    static const char *const from_sched_clock[] = {"local", "global", "perf", NULL};
    return strcmp(name, other) == 0 ||
           (g_strv_contains(from_sched_clock, name) && g_strv_contains(from_sched_clock, other));
}
