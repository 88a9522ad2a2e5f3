#include "symbols/stack_faults.h"

#include <inttypes.h>

void stack_faults_clear(StackFaults *faults)
{
    g_clear_pointer(&faults->given, g_ptr_array_unref);
    g_free(faults->without_lines);
    *faults = (StackFaults){0};
}

static void take_back_warnings(StackFaults *faults, Trace *trace)
{
    guint at;
    for (guint i = 0; faults->given && i < faults->given->len; i++) {
        if (g_ptr_array_find_with_equal_func(trace->warnings, faults->given->pdata[i], g_str_equal,
                                             &at))
            g_ptr_array_remove_index(trace->warnings, at);
    }
    g_clear_pointer(&faults->given, g_ptr_array_unref);
}

/* Any recording may have one or two, such as of a thread whose stack's page was being replaced. */
static bool are_many_cut(const StackFaults *faults)
{
    uint64_t least_percent = faults->cut > 2 ? 1 : 10;
    return faults->cut && faults->cut * 100 >= faults->stacks * least_percent;
}

void stack_faults_warn(StackFaults *faults, Trace *trace, const char *cut_advice)
{
    take_back_warnings(faults, trace);
    GPtrArray *warnings = faults->given = g_ptr_array_new_with_free_func(g_free);
    if (are_many_cut(faults))
        g_ptr_array_add(warnings,
                        g_strdup_printf("%.0f%% of the stacks (%" PRIu64 " of %" PRIu64
                                        ") were cut, and are rooted under " CUT_FRAME ": %s",
                                        100.0 * (double)faults->cut / (double)faults->stacks,
                                        faults->cut, faults->stacks, cut_advice));
    if (faults->without_lines)
        g_ptr_array_add(
            warnings, g_strdup_printf("some frames of %s have no source lines or inlined calls: "
                                      "its debug information is more than whywait keeps in memory",
                                      faults->without_lines));
    for (guint i = 0; i < warnings->len; i++)
        trace_warn(trace, "%s", (const char *)warnings->pdata[i]);
}
