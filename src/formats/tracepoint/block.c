/* The block layer's request tracepoints. */
#include "formats/tracepoint/table.h"

enum { SECTOR_SIZE = 512 };

/* rwbs is an optional F for a flush beforehand, the operation's letter, and then flags. */
static BlockOperation operation_of(Comm rwbs)
{
    char letter = rwbs.text[rwbs.text[0] == 'F'];
    if (letter == 'R')
        return BLOCK_READ;
    return letter == 'W' ? BLOCK_WRITE : BLOCK_OTHER;
}

static bool decode_request(const Fields *fields, Event *event)
{
    enum { DEVICE, SECTOR, SECTORS, RWBS };
    event->block.device = field_number(fields, DEVICE);
    event->block.sector = field_number(fields, SECTOR);
    event->block.bytes = (uint64_t)(uint32_t)field_number(fields, SECTORS) * SECTOR_SIZE;
    event->block.operation = operation_of(field_comm(fields, RWBS));
    return true;
}

// clang-format off
#define REQUEST_FIELDS \
    {{"dev", VALUE_DEVICE, 1}, {"sector", VALUE_NUMBER, 2}, {"nr_sector", VALUE_NUMBER, 3}, \
     {"rwbs", VALUE_TEXT, 5}}, \
    {"{dev} {rwbs} *) {sector} + {nr_sector} "}

const TracepointType block_tracepoints[] = {
    {"block", "block_rq_issue", 45, EVENT_BLOCK_ISSUE, decode_request, REQUEST_FIELDS},
    {"block", "block_rq_complete", 125, EVENT_BLOCK_COMPLETE, decode_request, REQUEST_FIELDS},
    {0},
};
// clang-format on
