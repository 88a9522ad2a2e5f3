#include "formats/trace_dat/loader.h"

#include <inttypes.h>

enum { MAX_BUFFERS = 4 * MAX_CPUS, MIN_PAGE = 64, MAX_PAGE = 1 << 20, NEAR_THE_END = 1 << 20 };

uint8_t *loader_allocate(Loader *loader, uint64_t size, uint64_t offset, GError **error)
{
    enum { OVERHEAD = 4096 }; /* so that a loop of tiny sections ends soon */
    if (size + OVERHEAD > loader->budget) {
        (void)fail(error, "byte %" PRIu64 ": the metadata is damaged, or larger than %d MiB",
                   offset, MAX_METADATA >> 20);
        return NULL;
    }
    loader->budget -= size + OVERHEAD;
    uint8_t *bytes = g_malloc(size + 1);
    g_ptr_array_add(loader->memory, bytes);
    return bytes;
}

bool loader_load(Loader *loader, uint64_t offset, uint64_t size, Cursor *cursor, GError **error)
{
    Input *input = loader->container->input;
    uint64_t end = input_size_up_to(input, offset + MIN(size, MAX_METADATA));
    size = end > offset ? end - offset : 0;
    uint8_t *bytes = loader_allocate(loader, size, offset, error);
    if (!bytes)
        return false;
    ssize_t got = size ? input_read_at(input, bytes, size, offset, error) : 0;
    *cursor = cursor_over(bytes, MAX(got, 0), loader->container->tracepoints->swapped);
    return got >= 0;
}

bool loader_add_buffer(Loader *loader, CpuBuffer buffer, uint32_t cpu, GError **error)
{
    GArray *buffers = loader->container->buffers;
    if (cpu >= MAX_CPUS || buffers->len == MAX_BUFFERS)
        return fail(error, "byte %" PRIu64 ": more than %d CPUs or %d buffers", buffer.offset,
                    MAX_CPUS, MAX_BUFFERS);
    if (buffer.page_size < MIN_PAGE || buffer.page_size > MAX_PAGE)
        return fail(error, "byte %" PRIu64 ": a buffer's page size of %" PRIu32 " is impossible",
                    buffer.offset, buffer.page_size);
    buffer.cpu = cpu;
    if (buffer.size)
        g_array_append_val(buffers, buffer);
    return true;
}

bool fail_damaged(const Loader *loader, const char *what, uint64_t offset, GError **error)
{
    Input *input = loader->container->input;
    if (input_holds(input, offset, NEAR_THE_END))
        return fail(error, "byte %" PRIu64 ": the %s is cut off or damaged", offset, what);
    return fail(error,
                "byte %" PRIu64 ": the %s is cut off or damaged (the file has %" PRIu64 " bytes)",
                offset, what, input_size(input));
}

bool fail_latency_text(GError **error)
{
    return fail(error, "it holds a latency tracer's text, not events: record them with "
                       "'trace-cmd record -e sched -e task COMMAND'");
}
