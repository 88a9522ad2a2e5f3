/* Version 7: a chain of option sections, whose options point to all other sections. */
#include "base/intern.h"
#include "formats/trace_dat/loader.h"
#include "formats/trace_dat/options.h"
#include "formats/tracepoint/tracing_data.h"

#include <inttypes.h>

typedef struct {
    Loader *loader;
    Codec codec;
    bool has_latency_text;
} Sections;

typedef struct {
    uint64_t start, size;
    bool compressed;
} Section;

/* A section has the id of the option that points to it. */
static bool find_section(Loader *loader, OptionId id, uint64_t offset, Section *section,
                         GError **error)
{
    enum { HEADER_SIZE = 16, FLAG_COMPRESSED = 1 };
    Cursor header;
    if (!loader_load(loader, offset, HEADER_SIZE, &header, error))
        return false;
    OptionId found = cursor_u16(&header);
    section->compressed = cursor_u16(&header) & FLAG_COMPRESSED;
    cursor_u32(&header); /* its description */
    section->start = offset + HEADER_SIZE;
    section->size = cursor_u64(&header);
    return (found == id && !header.overrun) || fail_damaged(loader, "section", offset, error);
}

static bool load_section(const Sections *sections, OptionId id, uint64_t offset, Cursor *content,
                         GError **error)
{
    Loader *loader = sections->loader;
    Section section;
    if (!find_section(loader, id, offset, &section, error) ||
        !loader_load(loader, section.start, section.size, content, error))
        return false;
    if (!section.compressed)
        return true;
    uint32_t packed_size = cursor_u32(content);
    uint32_t size = cursor_u32(content);
    const uint8_t *packed = cursor_take(content, packed_size);
    uint8_t *bytes = loader_allocate(loader, size, offset, error);
    if (!bytes)
        return false;
    if (content->overrun || !codec_unpack(sections->codec, packed, packed_size, bytes, size))
        return fail_damaged(loader, "compressed section", offset, error);
    *content = cursor_over(bytes, size, content->swapped);
    return true;
}

static bool read_part(const Sections *sections, OptionId id, uint64_t offset, GError **error)
{
    Container *container = sections->loader->container;
    Cursor part;
    if (!load_section(sections, id, offset, &part, error))
        return false;
    if (id == OPTION_HEADER_INFO)
        part.overrun |= !tracing_read_headers(container->tracepoints, &part);
    else if (id == OPTION_FTRACE_EVENTS)
        tracing_read_ftrace_formats(container->tracepoints, &part);
    else if (id == OPTION_EVENT_FORMATS)
        tracing_read_event_formats(container->tracepoints, &part);
    else if (id == OPTION_KALLSYMS)
        tracing_read_kallsyms(container->tracepoints, &part);
    else if (id == OPTION_PRINTK)
        tracing_read_printk_formats(container->tracepoints, &part);
    else
        read_command_lines(container, &part);
    return !part.overrun || fail_damaged(sections->loader, "section", offset, error);
}

/* The events can be read without these, though some names are then missing. */
static void read_names(const Sections *sections, OptionId id, uint64_t offset)
{
    Trace *trace = sections->loader->container->tracepoints->trace;
    g_autoptr(GError) damage = NULL;
    if (read_part(sections, id, offset, &damage))
        return;
    trace->quality.malformed++;
    trace_warn(trace, "%s; some names may be missing", damage->message);
}

static bool read_instance(const Sections *sections, Cursor option, GError **error)
{
    uint64_t offset = cursor_u64(&option);
    Section section;
    if (!find_section(sections->loader, OPTION_BUFFER, offset, &section, error))
        return false;
    CpuBuffer buffer = {.codec = section.compressed ? sections->codec : CODEC_NONE};
    buffer.instance = intern_string(cursor_string(&option));
    buffer.clock = intern_string(cursor_string(&option));
    buffer.page_size = cursor_u32(&option);
    for (uint32_t left = cursor_u32(&option); left; left--) {
        uint32_t cpu = cursor_u32(&option);
        buffer.offset = cursor_u64(&option);
        buffer.size = cursor_u64(&option);
        if (option.overrun)
            return fail_damaged(sections->loader, "table of CPU buffers", offset, error);
        if (!loader_add_buffer(sections->loader, buffer, cpu, error))
            return false;
    }
    return true;
}

static bool read_option(Sections *sections, OptionId id, Cursor option, GError **error)
{
    switch (id) {
    case OPTION_BUFFER:
        return read_instance(sections, option, error);
    case OPTION_BUFFER_TEXT:
        sections->has_latency_text = true;
        return true;
    case OPTION_HEADER_INFO:
    case OPTION_FTRACE_EVENTS:
    case OPTION_EVENT_FORMATS:
        return read_part(sections, id, cursor_u64(&option), error);
    case OPTION_KALLSYMS:
    case OPTION_PRINTK:
    case OPTION_CMDLINES:
        read_names(sections, id, cursor_u64(&option));
        return true;
    default:
        apply_option(sections->loader->container, id, option);
        return true;
    }
}

/* Moves `offset` to the next option section, or to 0 after the last. */
static bool read_options(Sections *sections, uint64_t *offset, GError **error)
{
    Cursor options;
    if (!load_section(sections, OPTION_DONE, *offset, &options, error))
        return false;
    for (;;) {
        OptionId id = cursor_u16(&options);
        Cursor option = cursor_slice(&options, cursor_u32(&options));
        if (options.overrun)
            return fail_damaged(sections->loader, "option section", *offset, error);
        if (id == OPTION_DONE) {
            *offset = cursor_u64(&option);
            return true;
        }
        if (!read_option(sections, id, option, error))
            return false;
    }
}

static bool read_option_chain(Sections *sections, uint64_t offset, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    do {
        if (!g_hash_table_add(seen, g_memdup2(&offset, sizeof offset)))
            return fail(error, "byte %" PRIu64 ": the option sections form a loop", offset);
        if (!read_options(sections, &offset, error))
            return false;
    } while (offset);
    return true;
}

bool read_version_7(Loader *loader, uint64_t start, GError **error)
{
    enum { HEADER_ROOM = 256 };
    Cursor header;
    if (!loader_load(loader, start, HEADER_ROOM, &header, error))
        return false;
    const char *codec = cursor_string(&header);
    cursor_string(&header); /* the codec's version */
    uint64_t first_options = cursor_u64(&header);
    if (header.overrun || first_options == 0)
        return fail_damaged(loader, "header", start, error);
    Sections sections = {loader};
    if (!codec_from_name(codec, &sections.codec))
        return fail(error,
                    "byte %" PRIu64 ": its compression is neither zstd nor zlib: undo it with "
                    "'trace-cmd convert --compression none'",
                    start);
    g_autoptr(GError) damage = NULL;
    bool whole = read_option_chain(&sections, first_options, &damage);
    if (loader->container->buffers->len == 0) {
        if (!whole)
            return fail(error, "%s, and with it the table that says where the events lie",
                        damage->message);
        return !sections.has_latency_text || fail_latency_text(error);
    }
    if (!whole) {
        Trace *trace = loader->container->tracepoints->trace;
        trace->quality.truncated = true;
        trace_warn(trace, "%s; instances may be missing", damage->message);
    }
    return true;
}
