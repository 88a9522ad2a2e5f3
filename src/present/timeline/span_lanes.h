/* Spans that may overlap, such as markers and requests, dealt into lanes in which none do. */
#pragma once

#include "present/timeline/track.h"

enum { MAX_SPAN_LANES = 24 };
/* A span's key, which gives it its colour. */
enum { SPAN_PLAIN, SPAN_SLOW, SPAN_STOLEN, SPAN_KEY_COUNT };

/* A list of lanes, each a GArray of Item. */
GPtrArray *span_lanes_new(void);
/* Items come by start. Gives the first lane from `first` on that had room for it, or -1 if it
 * would take more than MAX_SPAN_LANES. */
int span_lanes_add(GPtrArray *lanes, Item item, uint32_t first);
