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
    bool at_end;    /* the window reaches the file's end */
    bool ended;
} Scanner;

static bool move_window(Scanner *scanner, uint64_t offset, size_t size, GError **error)
{
    GByteArray *window = g_byte_array_set_size(scanner->window, MAX(size, READ_SIZE));
    ssize_t got = input_read_at(scanner->input, window->data, window->len, offset, error);
    scanner->start = offset;
    scanner->at_end = got < (ssize_t)window->len;
    g_byte_array_set_size(window, MAX(got, 0));
    return got >= 0;
}

/* The file from `offset` on: at least `size` bytes of it, if it has them. */
static inline bool view(Scanner *scanner, uint64_t offset, size_t size, Cursor *data,
                        GError **error)
{
    const GByteArray *window = scanner->window;
    if (offset + size > scanner->start + window->len && !scanner->at_end &&
        !move_window(scanner, offset, size, error))
        return false;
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
        Envelope envelope;
        open_envelope(packet.bytes, &envelope);
        if (envelope.damaged)
            note_damage(scanner->reader);
        else if (!take_packet(scanner->reader, &envelope, NOT_IN_FILE, error))
            return false;
    }
    if (packets.overrun)
        note_damage(scanner->reader);
    return true;
}

/* Moves on to where packets seem to start again. If none does within the limit of a packet's size,
 * the trace has ended. */
static bool skip_damage(Scanner *scanner, uint64_t *offset, bool cut, GError **error)
{
    Reader *reader = scanner->reader;
    Cursor data;
    /* Lists inside a packet look much like packets, but their items have no sequence. */
    do {
        if (!view(scanner, ++*offset, READ_SIZE / 2, &data, error))
            return false;
        scanner->ended = !cursor_left(&data) || *offset - reader->position > MAX_PACKET;
    } while (!scanner->ended && !(count_packets(data) &&
                                  wire_number(wire_bytes(data, TRACE_PACKET), PACKET_SEQUENCE_ID)));
    reader->trace->quality.truncated |= scanner->ended;
    if (scanner->ended && cut)
        trace_warn(reader->trace,
                   "byte %" PRIu64
                   ": it is cut off in the middle of a packet; using what came before",
                   reader->position);
    else
        note_damage(reader);
    return true;
}

/* Moves `offset` past the packet that starts `data`, or past damage. */
static bool take_next(Scanner *scanner, Cursor data, uint64_t *offset, GError **error)
{
    const uint8_t *start = data.at;
    bool tagged = cursor_u8(&data) == PACKET_TAG;
    uint64_t size = wire_varint(&data);
    size_t header = (size_t)(data.at - start);
    if (!tagged || data.overrun || size > MAX_PACKET)
        return skip_damage(scanner, offset, tagged && data.overrun, error);
    if (!view(scanner, *offset, header + size, &data, error))
        return false;
    if (cursor_left(&data) < header + size)
        return skip_damage(scanner, offset, true, error);
    Envelope envelope;
    open_envelope(cursor_over(data.at + header, size, false), &envelope);
    if (envelope.damaged)
        return skip_damage(scanner, offset, false, error);
    const WireField *content = &envelope.content;
    uint64_t place = content->number ? *offset + (uint64_t)(content->bytes.at - data.at) : 0;
    *offset += header + size;
    if (content->number == PACKET_DEFLATED || content->number == PACKET_ZSTD)
        return take_compressed(scanner, content, error);
    return take_packet(scanner->reader, &envelope, place, error);
}

bool scan_packets(Reader *reader, Input *input, GError **error)
{
    g_autoptr(GByteArray) window = g_byte_array_new();
    g_autoptr(GByteArray) inflated = g_byte_array_new();
    Scanner scanner = {reader, input, window, inflated};
    for (uint64_t offset = 0; !scanner.ended;) {
        Cursor data;
        reader->position = offset;
        if (!view(&scanner, offset, MAX_HEADER, &data, error))
            return false;
        if (!cursor_left(&data))
            break;
        if (!take_next(&scanner, data, &offset, error))
            return false;
    }
    settle_tracks(reader);
    return store_events(reader, error);
}
