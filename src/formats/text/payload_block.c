/* The block layer's requests. */
#include "formats/text/payload.h"

enum { SECTOR_SIZE = 512, MINOR_BITS = 20 };

/* rwbs is an optional F for a flush beforehand, the operation's letter, and then flags. */
static void set_request(Event *event, Text rwbs, uint64_t sector, uint64_t sectors)
{
    take(&rwbs, "F");
    if (starts_with(rwbs, "R"))
        event->block.operation = BLOCK_READ;
    else if (starts_with(rwbs, "W"))
        event->block.operation = BLOCK_WRITE;
    event->block.sector = sector;
    event->block.bytes = (uint64_t)(uint32_t)sectors * SECTOR_SIZE;
}

/* "254,0 RS 4096 () 2048 + 8 [name]"; only an issue has the size, and new kernels add a priority.
 */
static bool decode_printed(Text text, Event *event)
{
    uint64_t major;
    uint64_t minor;
    uint64_t sector;
    uint64_t sectors;
    if (!take_decimal(&text, &major) || !take(&text, ",") || !take_decimal(&text, &minor) ||
        !take(&text, " "))
        return false;
    Text rwbs = take_word(&text);
    if (!take_through(&text, ") ", NULL) || !take_decimal(&text, &sector) || !take(&text, " + ") ||
        !take_decimal(&text, &sectors) || !take(&text, " "))
        return false;
    event->block.device = (uint32_t)(major << MINOR_BITS | minor);
    set_request(event, rwbs, sector, sectors);
    return true;
}

static bool decode_raw(Text text, Event *event)
{
    int64_t device;
    int64_t sector;
    int64_t sectors;
    Text rwbs;
    if (!find_integer(text, "dev=", &device) || !find_integer(text, "sector=", &sector) ||
        !find_integer(text, "nr_sector=", &sectors) || !find_field(text, "rwbs=", &rwbs))
        return false;
    event->block.device = (uint32_t)device;
    set_request(event, rwbs, (uint64_t)sector, (uint64_t)sectors);
    return true;
}

static bool decode_request(Text text, Event *event)
{
    take_spaces(&text);
    return decode_printed(text, event) || decode_raw(text, event);
}

const PayloadType block_payloads[] = {
    {"block_rq_issue", EVENT_BLOCK_ISSUE, decode_request},
    {"block_rq_complete", EVENT_BLOCK_COMPLETE, decode_request},
    {0},
};
