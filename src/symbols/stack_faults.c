#include "symbols/stack_faults.h"

#include <inttypes.h>

enum { MAX_NAMED = 4 };

void stack_faults_clear(StackFaults *faults)
{
    g_clear_pointer(&faults->stripped, g_ptr_array_unref);
    g_clear_pointer(&faults->given, g_ptr_array_unref);
    g_free(faults->without_lines);
    *faults = (StackFaults){0};
}

void stack_faults_add_stripped(StackFaults *faults, const char *path)
{
    if (!faults->stripped)
        faults->stripped = g_ptr_array_new_with_free_func(g_free);
    if (faults->stripped->len <= MAX_NAMED &&
        !g_ptr_array_find_with_equal_func(faults->stripped, path, g_str_equal, NULL))
        g_ptr_array_add(faults->stripped, g_strdup(path));
}

static char *describe_stripped(const StackFaults *faults)
{
    const GPtrArray *paths = faults->stripped;
    GString *text = g_string_new("some functions have no names, since these files are stripped: ");
    for (guint i = 0; i < paths->len; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               i < MAX_NAMED ? (const char *)paths->pdata[i] : "and more");
    if (faults->download_failure)
        g_string_append_printf(text, "; debuginfod did not help: %s", faults->download_failure);
    else
        g_string_append(text, "; install their debug symbols, or name a server that has them in "
                              "DEBUGINFOD_URLS");
    return g_string_free(text, false);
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
    if (faults->stripped)
        g_ptr_array_add(warnings, describe_stripped(faults));
    if (faults->without_lines)
        g_ptr_array_add(
            warnings, g_strdup_printf("some frames of %s have no source lines or inlined calls: "
                                      "its debug information is more than whywait keeps in memory",
                                      faults->without_lines));
    for (guint i = 0; i < warnings->len; i++)
        trace_warn(trace, "%s", (const char *)warnings->pdata[i]);
}
