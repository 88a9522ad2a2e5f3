/* The spans that programs mark in a trace: atrace's begin and end, and Perfetto's slices. */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t start, end; /* clipped to the window */
    const char *name;   /* interned */
    ThreadId thread;    /* that began it */
    uint16_t depth;     /* how many spans of its track enclose it */
    /* It is not on its thread's own track: it may overlap that thread's other spans without
     * nesting, and another thread may have ended it. */
    bool asynchronous;
    /* Its true length is not known: the trace ended first, events were lost, or it was clipped. */
    bool partial;
} Marker;

typedef struct Markers Markers;

/* Observes `model`. It can be queried once the model is finished. */
Markers *markers_new(Model *model);
void markers_free(Markers *markers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Markers, markers_free)

/* Marker, by start; a span comes before those that it encloses. */
const GArray *markers_all(Markers *markers);
/* A new array of those whose whole name matches a pattern with * and ?. */
GArray *markers_matching(Markers *markers, const char *pattern);
