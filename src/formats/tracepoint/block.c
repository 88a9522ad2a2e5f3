/* The block layer's request tracepoints. */
#include "formats/tracepoint/decoder.h"

enum { SECTOR_SIZE = 512 };

/* rwbs is an optional F for a flush beforehand, the operation's letter, and then flags. */
static BlockOperation operation_of(Cursor rwbs)
{
    uint8_t letter = cursor_u8(&rwbs);
    if (letter == 'F')
        letter = cursor_u8(&rwbs);
    if (letter == 'R')
        return BLOCK_READ;
    return letter == 'W' ? BLOCK_WRITE : BLOCK_OTHER;
}

static bool decode_request(const Record *record, Event *event)
{
    enum { DEVICE, SECTOR, SECTORS, RWBS };
    event->block.device = record_number(record, DEVICE);
    event->block.sector = record_number(record, SECTOR);
    event->block.bytes = (uint64_t)(uint32_t)record_number(record, SECTORS) * SECTOR_SIZE;
    event->block.operation = operation_of(record_text(record, RWBS));
    return true;
}

const Decoder block_decoders[] = {
    {"block",
     "block_rq_issue",
     EVENT_BLOCK_ISSUE,
     decode_request,
     {"dev", "sector", "nr_sector", "rwbs"}},
    {"block",
     "block_rq_complete",
     EVENT_BLOCK_COMPLETE,
     decode_request,
     {"dev", "sector", "nr_sector", "rwbs"}},
    {0},
};
