/* Which BPF program goes on which hook, and what this kernel offers. */
#pragma once

#include "record/recorder.h"

struct btf;
struct recorder_bpf;

/* Before loading: fits the programs and their settings to the kernel and to the options. */
bool hooks_choose(struct recorder_bpf *bpf, const struct btf *btf, const RecordOptions *options,
                  Trace *trace, GError **error);
/* Adds to `links`. A missing hook is an error only if there is no recording without it. */
bool hooks_attach(struct recorder_bpf *bpf, GPtrArray *links, Trace *trace, GError **error);
