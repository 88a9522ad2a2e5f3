/* A Perfetto trace is a row of packets. The field numbers are those of protos/perfetto/trace. */
#pragma once

#include "export/protobuf.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    PACKET_FTRACE_EVENTS = 1,
    PACKET_PROCESS_TREE = 2,
    PACKET_CLOCK_SNAPSHOT = 6,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_SYSTEM_INFO = 45,
    PACKET_TRACK_DESCRIPTOR = 60,
};
/* An interned kernel symbol with no name, for events that must refer to one. */
enum { NAMELESS_SYMBOL = 1 };

typedef struct {
    FILE *out;
    GString *buffer;
    size_t packet, content; /* the marks of the open packet */
    bool failed;
} Packets;

/* Starts a packet whose content is the message `field`, to be appended to the buffer. A negative
 * `time` is left out. */
GString *packet_begin(Packets *packets, uint32_t field, int64_t time);
void packet_end(Packets *packets);
void packets_flush(Packets *packets);
