#include "formats/tracepoint/tracing_data.h"

#include "base/intern.h"
#include "formats/tracepoint/description.h"

static const char MAGIC[10] = "\027\010Dtracing";

bool has_tracing_magic(const uint8_t *head, size_t size)
{
    return size >= sizeof MAGIC && memcmp(head, MAGIC, sizeof MAGIC) == 0;
}

TracingPreamble tracing_read_preamble(Tracepoints *set, Cursor *cursor)
{
    TracingPreamble preamble;
    cursor_take(cursor, sizeof MAGIC);
    preamble.version = cursor_string(cursor);
    preamble.big_endian = cursor_u8(cursor);
    set->swapped = cursor->swapped = preamble.big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
    set->long_size = cursor_u8(cursor) == 4 ? 4 : 8;
    preamble.page_size = cursor_u32(cursor);
    return preamble;
}

/* The preamble's size of a long is user space's; the kernel's is that of a page's `commit`. */
static void read_page_header(Tracepoints *set, Cursor header)
{
    if (!cursor_left(&header))
        return;
    g_autofree char *text = g_strndup((const char *)header.at, cursor_left(&header));
    FieldPlace commit = description_field(text, "commit");
    if (commit.size == 4 || commit.size == 8)
        set->long_size = commit.size;
}

bool tracing_read_headers(Tracepoints *set, Cursor *cursor)
{
    if (strcmp(cursor_string(cursor), "header_page") != 0)
        return false;
    read_page_header(set, cursor_slice(cursor, cursor_u64(cursor)));
    if (strcmp(cursor_string(cursor), "header_event") != 0)
        return false;
    cursor_take(cursor, cursor_u64(cursor));
    return true;
}

static void read_system(Tracepoints *set, const char *system, Cursor *cursor)
{
    system = intern_string(system);
    for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--)
        tracepoints_add(set, system, cursor_slice(cursor, cursor_u64(cursor)));
}

void tracing_read_ftrace_formats(Tracepoints *set, Cursor *cursor)
{
    read_system(set, "ftrace", cursor);
}

void tracing_read_event_formats(Tracepoints *set, Cursor *cursor)
{
    for (uint32_t left = cursor_u32(cursor); left && !cursor->overrun; left--)
        read_system(set, cursor_string(cursor), cursor);
}

void tracing_read_kallsyms(Tracepoints *set, Cursor *cursor)
{
    Cursor table = cursor_slice(cursor, cursor_u32(cursor));
    if (cursor_left(&table))
        symbols_set_kallsyms(set->symbols, (const char *)table.at, cursor_left(&table));
}

void tracing_read_printk_formats(Tracepoints *set, Cursor *cursor)
{
    tracepoints_add_strings(set, cursor_slice(cursor, cursor_u32(cursor)));
}

bool tracing_read_parts(Tracepoints *set, Cursor *cursor)
{
    if (!tracing_read_headers(set, cursor))
        return false;
    tracing_read_ftrace_formats(set, cursor);
    tracing_read_event_formats(set, cursor);
    tracing_read_kallsyms(set, cursor);
    tracing_read_printk_formats(set, cursor);
    return !cursor->overrun;
}
