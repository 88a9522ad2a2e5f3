/* A table of threads learns of an exit from an event, and events can be lost. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <sched.h>
#include <stdbool.h>

/* Whether a table has grown enough since it was last left at `size_left` to be worth a search for
 * threads that have gone. The searches then cost a constant for each thread. */
static inline bool may_hold_departed(GHashTable *threads, guint size_left)
{
    enum { SLACK = 4096 };
    return g_hash_table_size(threads) > 2 * size_left + SLACK;
}

static inline bool has_departed(const void *tid)
{
    return sched_getscheduler(GPOINTER_TO_INT(tid)) < 0 && errno == ESRCH;
}
