/* Version 6: one header with everything in a fixed order, then each instance's buffers. */
#include "base/intern.h"
#include "formats/trace_dat/loader.h"
#include "formats/trace_dat/options.h"
#include "formats/tracepoint/tracing_data.h"

enum { LABEL_SIZE = 10, USUAL_HEADER_SIZE = 8 << 20 };

typedef struct {
    Cursor command_lines, options;
    uint32_t cpus;
    uint64_t size;
} Header;

static bool take_label(Cursor *cursor, const char *label)
{
    return cursor_left(cursor) >= LABEL_SIZE && memcmp(cursor->at, label, LABEL_SIZE) == 0 &&
           cursor_take(cursor, LABEL_SIZE);
}

static bool parse_header(Tracepoints *tracepoints, Cursor *cursor, Header *header)
{
    const uint8_t *first = cursor->at;
    bool described = tracing_read_parts(tracepoints, cursor);
    header->command_lines = *cursor;
    cursor_take(cursor, cursor_u64(cursor));
    header->cpus = cursor_u32(cursor);
    header->options = cursor_over(NULL, 0, false);
    if (take_label(cursor, "options  ")) {
        header->options = *cursor;
        while (cursor_u16(cursor) != OPTION_DONE)
            cursor_take(cursor, cursor_u32(cursor));
    }
    header->size = cursor->at - first;
    return described && cursor_take(cursor, LABEL_SIZE) && header->cpus <= MAX_CPUS;
}

/* Nothing says how long the header is, so more is loaded until it fits. */
static bool load_header(Loader *loader, uint64_t start, Header *header, GError **error)
{
    for (uint64_t size = USUAL_HEADER_SIZE;; size *= 2) {
        Cursor cursor;
        if (!loader_load(loader, start, size, &cursor, error))
            return false;
        bool whole_file = cursor_left(&cursor) < size;
        if (parse_header(loader->container->tracepoints, &cursor, header))
            return true;
        if (whole_file || !cursor.overrun)
            return fail_damaged(loader, "header", start + header->size, error);
    }
}

/* A label, each CPU's offset and size, and the instance's clock. */
static bool read_instance(Loader *loader, uint64_t offset, const char *name, uint32_t cpus,
                          GError **error)
{
    enum { PLACE_SIZE = 16, CLOCK_ROOM = 512 };
    const Container *container = loader->container;
    Cursor table;
    if (!loader_load(loader, offset, LABEL_SIZE + cpus * PLACE_SIZE + CLOCK_ROOM, &table, error))
        return false;
    if (take_label(&table, "latency  "))
        return fail_latency_text(error);
    if (!take_label(&table, "flyrecord") || cursor_left(&table) < cpus * PLACE_SIZE)
        return fail_damaged(loader, "table of CPU buffers", offset, error);
    Cursor places = cursor_slice(&table, cpus * PLACE_SIZE);
    CpuBuffer buffer = {.instance = intern_string(name), .page_size = container->page_size};
    buffer.clock = selected_clock(cursor_slice(&table, cursor_u64(&table)), container->clock_name);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        buffer.offset = cursor_u64(&places);
        buffer.size = cursor_u64(&places);
        if (!loader_add_buffer(loader, buffer, cpu, error))
            return false;
    }
    return true;
}

static void read_named_instance(Loader *loader, Cursor option, uint32_t cpus)
{
    Trace *trace = loader->container->tracepoints->trace;
    uint64_t offset = cursor_u64(&option);
    g_autoptr(GError) damage = NULL;
    if (read_instance(loader, offset, cursor_string(&option), cpus, &damage))
        return;
    trace->quality.truncated = true;
    trace_warn(trace, "%s; an instance is left out", damage->message);
}

bool read_version_6(Loader *loader, uint64_t start, GError **error)
{
    Container *container = loader->container;
    Header header;
    if (!load_header(loader, start, &header, error))
        return false;
    container->tracepoints->trace->cpus = header.cpus;
    read_command_lines(container, &header.command_lines);
    Cursor options = header.options;
    for (OptionId id; (id = cursor_u16(&options)) != OPTION_DONE;)
        apply_option(container, id, cursor_slice(&options, cursor_u32(&options)));
    if (!read_instance(loader, start + header.size, "", header.cpus, error))
        return false;
    options = header.options;
    for (OptionId id; (id = cursor_u16(&options)) != OPTION_DONE;) {
        Cursor option = cursor_slice(&options, cursor_u32(&options));
        if (id == OPTION_BUFFER)
            read_named_instance(loader, option, header.cpus);
    }
    return true;
}
