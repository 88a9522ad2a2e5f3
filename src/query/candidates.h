/* The changes that are worth trying: the largest causes, whole kinds, groups of like threads, locks
 * and files. Which of them would save most is for the simulator to say. */
#pragma once

#include "query/finding.h"

/* Nobody can make a thread's work free; twice as fast is a fix that people attempt. */
#define FASTER_CODE_FACTOR 0.5

/* Change, the most specific first. Unknown time is no candidate. */
GArray *find_candidates(const Blame *blame);
