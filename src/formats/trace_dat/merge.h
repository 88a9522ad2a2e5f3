/* Merges the buffers of all CPUs and instances into one sequence of events. */
#pragma once

#include "formats/read.h"
#include "formats/trace_dat/container.h"

void merge_buffers(const Container *container, const ReadOptions *options, EventSink sink);
