/* Stands in for recorder.c in a build without eBPF. */
#include "record/recorder.h"

bool record(G_GNUC_UNUSED const RecordOptions *options, G_GNUC_UNUSED Trace *trace,
            G_GNUC_UNUSED RecordOutcome *outcome, GError **error)
{
    return fail(error, "this whywait was built without the recorder, which needs clang, a bpftool "
                       "that works, and libbpf 1.0 (Ubuntu 22.04 has 0.5): `make` says which was "
                       "lacking\n" OTHER_RECORDERS);
}
