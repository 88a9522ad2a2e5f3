#include "query/io_totals.h"

static void take_request(void *data, const ResolvedEvent *resolved)
{
    IoTotals *totals = data;
    const Event *event = resolved->event;
    IoBytes *bytes = event->kind == EVENT_BLOCK_ISSUE ? &totals->issued : &totals->completed;
    if (event->block.operation == BLOCK_READ)
        bytes->read_bytes += event->block.bytes;
    else if (event->block.operation == BLOCK_WRITE)
        bytes->write_bytes += event->block.bytes;
}

void io_totals_observe(IoTotals *totals, Model *model)
{
    *totals = (IoTotals){0};
    model_observe(model, (Observer){.event = take_request,
                                    .event_kinds = EVENT_BIT(EVENT_BLOCK_ISSUE) |
                                                   EVENT_BIT(EVENT_BLOCK_COMPLETE),
                                    .data = totals});
}

IoBytes io_totals_bytes(const IoTotals *totals, const Model *model)
{
    return model_event_count(model, EVENT_BLOCK_COMPLETE) ? totals->completed : totals->issued;
}
