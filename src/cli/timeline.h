/* What `timeline`, `view` and `run --timeline` share. */
#pragma once

#include "cli/command.h"
#include "present/timeline/timeline.h"

/* A trace's timeline, with all that it refers to. */
typedef struct {
    char *title;
    Model *model;
    Session *session;
    SideEvents *events;
    Focus *focus; /* may be NULL */
    Timeline *timeline;
} LoadedTimeline;

/* With no `who`, the focus is the report's, or none where the report would ask for one. */
LoadedTimeline *timeline_load(const char *path, const char *who, const TraceOptions *options,
                              GError **error);
void loaded_timeline_free(LoadedTimeline *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadedTimeline, loaded_timeline_free)

/* Reads the trace at `path` and writes its page to `destination`, or its chart if that ends in
 * ".svg". `who` may be NULL. */
bool write_timeline(const char *path, const char *destination, const char *who,
                    const TraceOptions *options, GError **error);
