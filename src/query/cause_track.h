/* A focus's path of causes, in order of time. */
#pragma once

#include "query/study.h"

typedef struct {
    const char *focus;
    Diagnosis *diagnosis;
    GArray *steps;     /* PathStep, by start; neighbours of one thread and cause are joined */
    GPtrArray *causes; /* Cause, by id */
} CauseTrack;

CauseTrack *cause_track_new(const Study *study, const Focus *focus);
void cause_track_free(CauseTrack *track);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CauseTrack, cause_track_free)
