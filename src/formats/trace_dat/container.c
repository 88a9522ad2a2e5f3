#include "formats/trace_dat/container.h"

#include "base/intern.h"
#include "formats/trace_dat/loader.h"
#include "formats/tracepoint/tracing_data.h"

static bool read_metadata(Loader *loader, GError **error)
{
    enum { PREAMBLE_ROOM = 64 };
    Container *container = loader->container;
    Cursor head;
    if (!loader_load(loader, 0, PREAMBLE_ROOM, &head, error))
        return false;
    const uint8_t *first = head.at;
    TracingPreamble preamble = tracing_read_preamble(container->tracepoints, &head);
    if (head.overrun)
        return fail_damaged(loader, "header", 0, error);
    container->big_endian = preamble.big_endian;
    container->page_size = preamble.page_size;
    if (strcmp(preamble.version, "6") == 0)
        return read_version_6(loader, head.at - first, error);
    if (strcmp(preamble.version, "7") == 0)
        return read_version_7(loader, head.at - first, error);
    g_autofree char *version = g_strescape(preamble.version, NULL);
    return fail(
        error,
        "byte 10: trace.dat version '%s' is unknown: make it 6 or 7 with 'trace-cmd convert'",
        version);
}

Container *container_read(Input *input, Tracepoints *tracepoints, GError **error)
{
    g_autoptr(Container) container = g_new(Container, 1);
    *container = (Container){
        .input = input,
        .tracepoints = tracepoints,
        .clock_name = intern_string("local"),
        .buffers = g_array_new(false, false, sizeof(CpuBuffer)),
        .hints = g_array_new(false, false, sizeof(Event)),
    };
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    Loader loader = {container, memory, MAX_METADATA};
    return read_metadata(&loader, error) ? g_steal_pointer(&container) : NULL;
}

void container_free(Container *container)
{
    clock_clear(&container->clock);
    g_array_unref(container->buffers);
    g_array_unref(container->hints);
    g_free(container);
}
