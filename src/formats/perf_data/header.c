/* The header of a perf.data, and the sections that it points to. */
#include "formats/perf_data/file.h"

#include <inttypes.h>

enum {
    MAGIC_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    PLACE_SIZE = 16, /* a section's offset and size */
    MAX_SECTION = 128 << 20,
};

bool has_perf_magic(const uint8_t *head, size_t size)
{
    return size >= MAGIC_SIZE &&
           (memcmp(head, "PERFILE2", MAGIC_SIZE) == 0 || memcmp(head, "2ELIFREP", MAGIC_SIZE) == 0);
}

GBytes *load_section(const PerfFile *file, uint64_t offset, uint64_t size)
{
    if (size > MAX_SECTION || !input_holds(file->input, offset, size))
        return NULL;
    g_autofree void *bytes = g_malloc(size);
    if (size && input_read_at(file->input, bytes, size, offset, NULL) != (ssize_t)size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

Cursor cursor_in(const PerfFile *file, GBytes *bytes)
{
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return cursor_over(data, size, file->swapped);
}

/* Each entry is an attr and the place of its ids. */
static bool read_attrs(PerfFile *file, uint64_t entry_size, uint64_t offset, uint64_t size,
                       GError **error)
{
    g_autoptr(GBytes) section = load_section(file, offset, size);
    Cursor entries = cursor_in(file, section);
    if (entry_size < PERF_ATTR_SIZE_VER0 + PLACE_SIZE || cursor_left(&entries) < entry_size)
        return fail(error, "byte %" PRIu64 ": the list of events is cut off or damaged", offset);
    uint64_t all_ids_size = 0; /* the lists do not overlap, so they fit in the file */
    while (cursor_left(&entries) >= entry_size) {
        Cursor attr = cursor_slice(&entries, entry_size - PLACE_SIZE);
        uint64_t ids_offset = cursor_u64(&entries);
        uint64_t ids_size = cursor_u64(&entries);
        g_autoptr(GBytes) ids =
            ids_size <= MAX_SECTION && input_holds(file->input, all_ids_size, ids_size)
                ? load_section(file, ids_offset, ids_size)
                : NULL;
        if (!ids || !attrs_add(&file->attrs, attr, cursor_in(file, ids)))
            return fail(error, "byte %" PRIu64 ": an event's ids are cut off, damaged or too many",
                        ids_offset);
        all_ids_size += ids_size;
    }
    return true;
}

bool has_feature(const PerfFile *file, unsigned feature)
{
    return file->feature_bits[feature / 32] >> feature % 32 & 1;
}

/* The bitmap is an array of the writer's longs, whose size only matters if it is big-endian. Every
 * perf writes the host's name, and that tells the size. */
static void read_feature_bits(PerfFile *file, Cursor bitmap)
{
    Cursor words = bitmap;
    for (size_t i = 0; i < G_N_ELEMENTS(file->feature_bits); i++)
        file->feature_bits[i] = cursor_u32(&words);
    if (has_feature(file, FEATURE_HOSTNAME))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(file->feature_bits); i += 2) {
        uint64_t bits = cursor_u64(&bitmap);
        file->feature_bits[i] = (uint32_t)bits;
        file->feature_bits[i + 1] = bits >> 32;
    }
}

bool read_header(PerfFile *file, GError **error)
{
    uint64_t header_size = input_size_up_to(file->input, FILE_HEADER_SIZE);
    g_autoptr(GBytes) bytes = load_section(file, 0, header_size);
    Cursor header = cursor_in(file, bytes);
    bool big_endian = cursor_u8(&header) == '2';
    file->swapped = header.swapped = big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
    cursor_take(&header, MAGIC_SIZE - 1);
    file->data_start = PIPE_HEADER_SIZE;
    file->data_end = TO_END_OF_FILE;
    if (cursor_u64(&header) == PIPE_HEADER_SIZE)
        return true;

    uint64_t attr_entry_size = cursor_u64(&header);
    uint64_t attrs_offset = cursor_u64(&header);
    uint64_t attrs_size = cursor_u64(&header);
    file->data_start = cursor_u64(&header);
    uint64_t data_size = cursor_u64(&header);
    cursor_take(&header, PLACE_SIZE); /* unused since Linux 3.11 */
    read_feature_bits(file, cursor_slice(&header, sizeof file->feature_bits));
    if (header.overrun)
        return fail(error, "byte %" PRIu64 ": the file ends inside its header", header_size);
    if (!read_attrs(file, attr_entry_size, attrs_offset, attrs_size, error))
        return false;
    if (file->data_start < FILE_HEADER_SIZE || !input_holds(file->input, file->data_start, 0))
        return fail(
            error,
            "byte %" PRIu64
            ": the records should start here, but that is outside the file or in its header",
            file->data_start);
    file->unfinished = data_size == 0;
    if (data_size)
        file->data_end = file->data_start + MIN(data_size, TO_END_OF_FILE - 1 - file->data_start);
    return true;
}

static uint64_t feature_table_size(const PerfFile *file)
{
    uint64_t count = 0;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        count += has_feature(file, feature);
    return count * PLACE_SIZE;
}

/* The first feature follows the table, though perf may leave an unused entry between. */
bool has_features_at(const PerfFile *file, uint64_t offset)
{
    uint64_t size = feature_table_size(file);
    g_autoptr(GBytes) table = load_section(file, offset, size);
    Cursor places = cursor_in(file, table);
    uint64_t gap = cursor_u64(&places) - (offset + size);
    return !places.overrun && gap <= FEATURE_COUNT * PLACE_SIZE;
}

void read_features_at(PerfFile *file, uint64_t offset)
{
    g_autoptr(GBytes) table = load_section(file, offset, feature_table_size(file));
    Cursor places = cursor_in(file, table);
    bool whole = true;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!has_feature(file, feature))
            continue;
        uint64_t start = cursor_u64(&places);
        uint64_t size = cursor_u64(&places);
        whole &= !places.overrun && input_holds(file->input, start, size);
        if (places.overrun || !input_holds(file->input, start, 0) || !feature_is_read(feature))
            continue;
        uint64_t end = input_size_up_to(file->input, start + MIN(size, UINT64_MAX - start));
        g_autoptr(GBytes) content = load_section(file, start, end - start);
        whole &= content != NULL;
        if (content)
            read_feature(file, feature, cursor_in(file, content));
    }
    if (whole)
        return;
    file->trace->quality.truncated = true;
    trace_warn(file->trace,
               "byte %" PRIu64 ": the descriptions after the records are cut off or damaged",
               offset);
}
