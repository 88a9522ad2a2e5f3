/* What --private leaves of paths, addresses and arguments. The recorder and the commands that read
 * a trace use the same rules, and to apply them twice changes nothing. */
#pragma once

#include "event/trace.h"

/* These take an interned name or NULL, and give the same. */

/* Of a program, library or source file: its name, and the part of its path that marks a package. */
const char *private_code_path(const char *path);
/* A label such as "file #3fa2c1", which is the same for equal names within one run of whywait. A
 * name that holds no path or address, such as a lock's symbol, stays. */
const char *private_resource_name(ResourceKind kind, const char *name);

void event_make_private(Event *event);
/* Covers the trace's description as it stands, and all that is added to its tables from now on. */
void trace_make_private(Trace *trace);
/* Makes each event private on its way to `*next`, which must outlive it. */
EventSink private_sink(EventSink *next);
