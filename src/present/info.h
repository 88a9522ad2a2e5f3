/* What a trace holds. */
#pragma once

#include "query/io_totals.h"

#include <stdio.h>

void write_info_text(FILE *out, const Model *model, IoBytes io);
void write_info_json(FILE *out, const Model *model, IoBytes io);
