/* What a thread waited for before it joined the recording. */
#pragma once

#include "record/reorder_buffer.h"
#include "record/site_names.h"

/* Adds an EVENT_EARLIER_WAIT for each, ahead of the thread's first other event. */
void add_earlier_waits(const RawEarlierWaits *raw, SiteNames *sites, ReorderBuffer *out);
