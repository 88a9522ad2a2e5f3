/* Time never runs backwards in the model, so one timestamp far in the future would pull every later
 * event along with it. This stage finds such a timestamp by the events that follow it, gives the
 * event its predecessor's time, and counts it in `wild_timestamps`. */
#pragma once

#include "event/trace.h"

typedef struct WildTimes WildTimes;

WildTimes *wild_times_new(Trace *trace, EventSink out);
void wild_times_free(WildTimes *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WildTimes, wild_times_free)

EventSink wild_times_sink(WildTimes *filter);
/* Passes on the last few events, which may have been held back. */
void wild_times_finish(WildTimes *filter);
