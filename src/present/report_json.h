#pragma once

#include "query/report.h"

#include <stdio.h>

void write_report_json(FILE *out, const Report *report);
