/* Each thread's CPU samples, kept for the analyses that ask what it was computing. */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t time;
    StackId stack;
    WaitSiteId site; /* the system call or page fault that it was in */
} CpuSample;

typedef struct SampleLog SampleLog;

/* Observes `model`, and keeps the samples of the first event that has any. */
SampleLog *sample_log_new(Model *model);
void sample_log_free(SampleLog *log);

/* The thread's samples within `span`, in order. */
const CpuSample *samples_within(const SampleLog *log, ThreadId thread, Span span, uint32_t *count);
