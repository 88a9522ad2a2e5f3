/* Stands in for the probes in a build that cannot have them. */
#include "record/source.h"
#include "record/tlb/watch.h"

static bool explain(GError **error)
{
    return fail(error, "this whywait was built without the TLB probes, which need an x86-64 host, "
                       "the eBPF recorder and Zydis 4 (libzydis-dev).\n"
                       "It can still report on a recording: whywait tlb TRACE");
}

static void *refuse(pid_t pid G_GNUC_UNUSED, const char *program G_GNUC_UNUSED, GError **error)
{
    explain(error);
    return NULL;
}

const EventSource tlb_source = {.start = refuse};

bool tlb_watch(const TlbWatch *watch G_GNUC_UNUSED, TlbWatchEnd *end, GError **error)
{
    *end = (TlbWatchEnd){0};
    return explain(error);
}
