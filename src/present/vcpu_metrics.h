/* The two layouts of crosvm's vcpu_blocker_analyzer. Both take an array of Metric. */
#pragma once

#include <glib.h>
#include <stdio.h>

void write_metrics_text(FILE *out, const GArray *metrics);
/* The results-chart.json of Tast, ChromeOS's test framework. */
void write_metrics_tast(FILE *out, const GArray *metrics);

/* Of an array of ExitRow. `vm` heads it, unless it is NULL. */
void write_exits_text(FILE *out, const char *vm, const GArray *exits);
