/* The bytes that block devices read and wrote. */
#pragma once

#include "model/model.h"

typedef struct {
    uint64_t read_bytes, write_bytes;
} IoBytes;

typedef struct {
    IoBytes issued, completed;
} IoTotals;

void io_totals_observe(IoTotals *totals, Model *model);
/* By completions where the trace has them, since a requeued request is issued twice. */
IoBytes io_totals_bytes(const IoTotals *totals, const Model *model);
