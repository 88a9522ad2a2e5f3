/* Stands in for recorder.c in a build without eBPF. */
#include "record/recorder.h"

bool record(G_GNUC_UNUSED const RecordOptions *options, G_GNUC_UNUSED Trace *trace,
            G_GNUC_UNUSED RecordOutcome *outcome, GError **error)
{
    return fail(error, "this whywait was built without the recorder: install clang, bpftool and "
                       "libbpf's headers, and build it again\n" OTHER_RECORDERS);
}
