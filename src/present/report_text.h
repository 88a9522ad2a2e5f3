/* The report as one screen. */
#pragma once

#include "present/verdict.h"

#include <stdio.h>

/* With `explain`, also the rules that it rests on. */
void write_report_text(FILE *out, const Report *report, bool explain);
