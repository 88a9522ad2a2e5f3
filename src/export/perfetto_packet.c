#include "export/perfetto_packet.h"

enum { OUR_SEQUENCE = 1, CHUNK_SIZE = 1 << 18 };

GString *packet_begin(Packets *packets, uint32_t field, int64_t time)
{
    GString *out = packets->buffer;
    packets->packet = proto_begin(out, TRACE_PACKET);
    if (time >= 0)
        proto_varint(out, PACKET_TIMESTAMP, (uint64_t)time);
    proto_varint(out, PACKET_SEQUENCE_ID, OUR_SEQUENCE);
    if (field == PACKET_INTERNED_DATA)
        proto_varint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    packets->content = proto_begin(out, field);
    return out;
}

void packet_end(Packets *packets)
{
    proto_end(packets->buffer, packets->content);
    proto_end(packets->buffer, packets->packet);
    if (packets->buffer->len >= CHUNK_SIZE)
        packets_flush(packets);
}

void packets_flush(Packets *packets)
{
    GString *buffer = packets->buffer;
    if (!packets->failed)
        packets->failed = fwrite(buffer->str, 1, buffer->len, packets->out) != buffer->len;
    g_string_truncate(buffer, 0);
}
