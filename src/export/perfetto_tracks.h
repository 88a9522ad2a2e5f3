/* The spans that get tracks of their own in a Perfetto export: disk requests, interrupts and VM
 * exits. No two spans of a track overlap. */
#pragma once

#include "model/model.h"

typedef struct {
    Span span;
    const char *name; /* interned */
} TrackSlice;

typedef struct {
    const char *name;
    GArray *slices; /* TrackSlice, in order */
} SliceTrack;

typedef struct SliceTracks SliceTracks;

/* Observes `model`. */
SliceTracks *slice_tracks_new(Model *model);
void slice_tracks_free(SliceTracks *tracks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SliceTracks, slice_tracks_free)

/* SliceTrack *, once the model is finished. Some may be empty. */
const GPtrArray *slice_tracks_finish(SliceTracks *tracks);
