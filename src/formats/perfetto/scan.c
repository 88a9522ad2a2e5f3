/* Finds the packets of a trace: in the file, past damage, and inside compressed packets. */
#include "formats/perfetto/reader.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

enum {
    PACKET_TAG = TRACE_PACKET << 3 | 2,
    MAX_HEADER = 11,
    READ_SIZE = 256 << 10,
    MAX_PACKET =
        64 << 20, /* also of a compressed one when it is inflated; Perfetto's are 500 KiB */
    MAX_CHECKED_FIELDS = 32,
    CONFIRMING_PACKETS = 3,
};

/* Whether a message is laid out as a packet is, as far as it is there. */
static bool is_plausible(Cursor packet, bool whole)
{
    static const uint8_t telling[] = {
        PACKET_FTRACE_EVENTS, PACKET_PROCESS_TREE,     PACKET_CLOCK_SNAPSHOT,
        PACKET_TRACK_EVENT,   PACKET_TRACE_CONFIG,     PACKET_SYSTEM_INFO,
        PACKET_DEFLATED,      PACKET_TRACK_DESCRIPTOR, PACKET_ZSTD};
    bool told = false;
    WireField field = {0};
    for (int i = 0; i < MAX_CHECKED_FIELDS && cursor_left(&packet); i++) {
        if (!wire_next(&packet, &field) && whole)
            return false;
        told |= field.is_bytes ? field.number <= UINT8_MAX &&
                                     memchr(telling, (int)field.number, sizeof telling)
                               : field.number == PACKET_SEQUENCE_ID ||
                                     field.number == PACKET_TIMESTAMP || field.number == PACKET_UID;
    }
    return told;
}

/* How many packets in a row are at the start, up to CONFIRMING_PACKETS; 0 if something else
 * follows them. */
static int count_packets(Cursor data)
{
    int count = 0;
    for (; count < CONFIRMING_PACKETS && cursor_left(&data); count++) {
        if (cursor_u8(&data) != PACKET_TAG)
            return 0;
        uint64_t size = wire_varint(&data);
        if (data.overrun || size > cursor_left(&data))
            break;
        if (!is_plausible(cursor_slice(&data, size), true))
            return 0;
    }
    return count;
}

/* There is no magic number. Text may start with a newline too, but then has no bytes like these. */
bool looks_like_packets(const uint8_t *head, size_t size)
{
    enum { SAMPLE = 1024 };
    Cursor data = cursor_over(head, size, false);
    bool binary = false;
    for (size_t i = 0; i < MIN(size, SAMPLE); i++)
        binary |= head[i] < '\t' || (head[i] > '\r' && head[i] < '\033');
    if (!binary || cursor_u8(&data) != PACKET_TAG)
        return false;
    uint64_t length = wire_varint(&data);
    bool whole = length <= cursor_left(&data);
    return is_plausible(whole ? cursor_slice(&data, length) : data, whole);
}

typedef struct {
    Reader *reader;
    Input *input;
    GByteArray *window, *inflated;
    uint64_t start; /* of the window, in the file */
} Scanner;

/* The file from `offset` on: at least `size` bytes of it, if it has them. */
static bool view(Scanner *scanner, uint64_t offset, size_t size, Cursor *data, GError **error)
{
    GByteArray *window = scanner->window;
    uint64_t left = input_size(scanner->input) - offset;
    if (offset + MIN(size, left) > scanner->start + window->len) {
        g_byte_array_set_size(window, MIN(MAX(size, READ_SIZE), left));
        ssize_t got = input_read_at(scanner->input, window->data, window->len, offset, error);
        if (got < 0)
            return false;
        if (got < (ssize_t)window->len)
            return fail(error, "byte %" PRIu64 ": the file shrank while it was read", offset);
        scanner->start = offset;
    }
    size_t skipped = offset - scanner->start;
    *data = cursor_over(window->data + skipped, window->len - skipped, false);
    return true;
}

/* Gives room for more; false at the limit. */
static bool grow(GByteArray *out, size_t used)
{
    if (used == out->len && used < MAX_PACKET)
        g_byte_array_set_size(out, CLAMP(2 * used, READ_SIZE, MAX_PACKET));
    return used < out->len;
}

/* These two give what they could inflate, and set its `overrun` if that is not all. */
static Cursor inflate_zlib(Cursor packed, GByteArray *out)
{
    z_stream zlib = {.next_in = (Bytef *)packed.at, .avail_in = cursor_left(&packed)};
    int status = inflateInit2(&zlib, 32 + MAX_WBITS);
    while (status == Z_OK && grow(out, zlib.total_out)) {
        zlib.next_out = out->data + zlib.total_out;
        zlib.avail_out = out->len - zlib.total_out;
        status = inflate(&zlib, Z_NO_FLUSH);
    }
    Cursor inflated = cursor_over(out->data, zlib.total_out, false);
    inflated.overrun = status != Z_STREAM_END;
    inflateEnd(&zlib);
    return inflated;
}

static Cursor inflate_zstd(Cursor packed, GByteArray *out)
{
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    ZSTD_inBuffer from = {packed.at, cursor_left(&packed)};
    ZSTD_outBuffer to = {0};
    size_t status = 1;
    for (bool more = true; more && grow(out, to.pos);) {
        to = (ZSTD_outBuffer){out->data, out->len, to.pos};
        status = ZSTD_decompressStream(zstd, &to, &from);
        more = !ZSTD_isError(status) && (from.pos < from.size || (status && to.pos == to.size));
    }
    ZSTD_freeDCtx(zstd);
    Cursor inflated = cursor_over(out->data, to.pos, false);
    inflated.overrun = status != 0;
    return inflated;
}

/* Perfetto never compresses twice, so a compressed packet inside one is skipped as unknown. */
static bool take_compressed(Scanner *scanner, const WireField *field, GError **error)
{
    Cursor packets = (field->number == PACKET_ZSTD ? inflate_zstd
                                                   : inflate_zlib)(field->bytes, scanner->inflated);
    if (packets.overrun && cursor_left(&packets) == MAX_PACKET)
        return fail(error,
                    "byte %" PRIu64 ": a compressed packet inflates past the limit of %d MiB",
                    scanner->reader->position, MAX_PACKET >> 20);
    if (packets.overrun) { /* with its checksum wrong, none of it can be trusted */
        note_damage(scanner->reader);
        return true;
    }
    for (WireField packet; wire_find(&packets, TRACE_PACKET, &packet);) {
        if (!take_packet(scanner->reader, packet.bytes, NOT_IN_FILE, error))
            return false;
    }
    if (packets.overrun)
        note_damage(scanner->reader);
    return true;
}

/* Moves on to where packets seem to start again, or to the end. */
static bool skip_damage(Scanner *scanner, uint64_t *offset, GError **error)
{
    for (++*offset; *offset < input_size(scanner->input); ++*offset) {
        Cursor data;
        if (!view(scanner, *offset, READ_SIZE / 2, &data, error))
            return false;
        /* Lists inside a packet look much like packets, but their items have no sequence. */
        if (count_packets(data) && wire_number(wire_bytes(data, TRACE_PACKET), PACKET_SEQUENCE_ID))
            break;
    }
    return true;
}

typedef enum { FOUND_PACKET, FOUND_DAMAGE, FOUND_CUT, FOUND_ERROR } Found;

static Found find_packet(Scanner *scanner, uint64_t offset, Cursor *packet, uint64_t *start,
                         GError **error)
{
    Cursor data;
    if (!view(scanner, offset, MAX_HEADER, &data, error))
        return FOUND_ERROR;
    const uint8_t *header = data.at;
    bool tagged = cursor_u8(&data) == PACKET_TAG;
    uint64_t size = wire_varint(&data);
    *start = offset + (uint64_t)(data.at - header);
    if (!tagged || size > MAX_PACKET)
        return FOUND_DAMAGE;
    if (data.overrun || size > input_size(scanner->input) - *start)
        return FOUND_CUT;
    if (!view(scanner, offset, *start - offset + size, &data, error))
        return FOUND_ERROR;
    cursor_take(&data, *start - offset);
    *packet = cursor_slice(&data, size);
    return FOUND_PACKET;
}

/* The field that holds compressed packets, or zeros. Sets the cursor's `overrun` at damage. */
static WireField check_fields(Cursor *packet)
{
    WireField compressed = {0};
    for (WireField field; wire_next(packet, &field);) {
        if (field.number == PACKET_DEFLATED || field.number == PACKET_ZSTD)
            compressed = field;
    }
    return compressed;
}

static bool scan(Scanner *scanner, GError **error)
{
    Trace *trace = scanner->reader->trace;
    for (uint64_t offset = 0, start; offset < input_size(scanner->input);) {
        Cursor packet = {0};
        scanner->reader->position = offset;
        Found found = find_packet(scanner, offset, &packet, &start, error);
        if (found == FOUND_ERROR)
            return false;
        Cursor fields = packet;
        WireField compressed = check_fields(&fields);
        if (found == FOUND_PACKET && !fields.overrun) {
            if (!(compressed.number ? take_compressed(scanner, &compressed, error)
                                    : take_packet(scanner->reader, packet, start, error)))
                return false;
            offset = start + cursor_left(&packet);
            continue;
        }
        if (!skip_damage(scanner, &offset, error))
            return false;
        bool last = offset == input_size(scanner->input);
        trace->quality.truncated |= last;
        if (last && found == FOUND_CUT)
            trace_warn(trace,
                       "byte %" PRIu64
                       ": it is cut off in the middle of a packet; using what came before",
                       scanner->reader->position);
        else
            note_damage(scanner->reader);
    }
    return true;
}

bool scan_packets(Reader *reader, Input *input, GError **error)
{
    g_autoptr(GByteArray) window = g_byte_array_new();
    g_autoptr(GByteArray) inflated = g_byte_array_new();
    Scanner scanner = {reader, input, window, inflated};
    return scan(&scanner, error) && store_events(reader, error);
}
