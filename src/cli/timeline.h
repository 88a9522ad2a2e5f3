/* What `timeline`, `view` and `run --timeline` share. */
#pragma once

#include "cli/command.h"
#include "present/timeline/timeline.h"

typedef struct {
    char *focus, *span, *request; /* as typed, or NULL */
    int64_t request_ns;           /* since the trace began */
    TraceOptions trace;
} TimelineOptions;

void timeline_options_clear(TimelineOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TimelineOptions, timeline_options_clear)
/* As command_parse_trace(). `options` starts as zeros. */
const char *timeline_parse(const Command *command, const GOptionEntry *entries,
                           TimelineOptions *options, int argc, char **argv, GError **error);

/* A trace's timeline, with all that it refers to. */
typedef struct {
    char *title;
    Model *model;
    Session *session;
    SideEvents *events;
    TimelineSubject subject;
    Timeline *timeline;
} LoadedTimeline;

/* Unless one is named, the focus is the report's, or none where the report would ask for one. */
LoadedTimeline *timeline_load(const char *path, const TimelineOptions *options, GError **error);
void loaded_timeline_free(LoadedTimeline *loaded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LoadedTimeline, loaded_timeline_free)

/* Reads the trace at `path` and writes its page to `destination`, or its chart if that ends in
 * ".svg". */
bool write_timeline(const char *path, const char *destination, const TimelineOptions *options,
                    GError **error);
