/* The TLB-flush report: as a table, as JSON, and in the classic plugin's lines. */
#pragma once

#include "tlb/tlb_stats.h"

#include <jansson.h>
#include <stdio.h>

typedef struct {
    const TlbStats *stats;
    TlbProbing probing;
    int64_t elapsed;
    bool histograms;
} TlbReport;

void write_tlb_table(FILE *out, const TlbReport *report);
void write_tlb_classic(FILE *out, const TlbReport *report);
json_t *tlb_report_json(const TlbReport *report);
