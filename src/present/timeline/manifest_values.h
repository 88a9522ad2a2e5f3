/* The values that the parts of the manifest share. */
#pragma once

#include "present/escape.h"
#include "present/timeline/timeline.h"

static inline json_t *text_or_null(const char *text)
{
    return text ? json_string(printable(text)) : json_null();
}

static inline json_t *texts_json(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; texts && i < texts->len; i++)
        json_array_append_new(array, text_or_null(texts->pdata[i]));
    return array;
}

static inline json_t *track_json(const Track *track)
{
    return track ? json_integer(track->id) : json_null();
}

static inline json_t *time_json(const Timeline *timeline, int64_t time)
{
    return json_integer(time - model_trace_span(timeline->model).start);
}

static inline json_t *span_json(const Timeline *timeline, int64_t start, int64_t end)
{
    return json_pack("{so so}", "start", time_json(timeline, start), "end",
                     time_json(timeline, end));
}
