/* A blame's tables, for the terminal. */
#pragma once

#include "query/blame.h"

#include <stdio.h>

/* The largest causes, each with its largest parts. */
void write_causes(FILE *out, const Blame *blame);
/* The largest waits that the path passed through, under a heading; nothing if there are none. */
void write_waits(FILE *out, const Blame *blame);
