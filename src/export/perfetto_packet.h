/* A Perfetto trace is a row of packets. */
#pragma once

#include "export/protobuf.h"
#include "formats/perfetto/schema.h"

#include <stdbool.h>
#include <stdio.h>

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
