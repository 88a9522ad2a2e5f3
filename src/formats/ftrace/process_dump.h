/* The output of ps that systrace puts in its HTML: the full names of processes, which on Android
 * are their packages, and the process of each thread. */
#pragma once

#include "formats/text/text.h"

/* Makes an EVENT_THREAD_INFO of a row of either table; false for any other line. */
bool parse_process_row(Text line, Event *info);
