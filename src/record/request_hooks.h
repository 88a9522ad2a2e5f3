/* Which of the programs that mark requests this kernel can take. */
#pragma once

#include "record/recorder.h"

struct btf;
struct recorder_bpf;

/* Before loading. */
void request_hooks_choose(struct recorder_bpf *bpf, const struct btf *btf, bool wanted);
/* Adds to `links`; false if requests will not be marked. */
bool request_hooks_attach(const struct recorder_bpf *bpf, GPtrArray *links);
