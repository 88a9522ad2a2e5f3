/* What every JSON document shares. */
#pragma once

#include "event/trace.h"
#include "present/escape.h"

#include <stdio.h>

/* {"schema": 1}, to add fields to. */
json_t *json_document(void);
/* An array of json_text(). */
json_t *json_texts(const GPtrArray *texts);
json_t *json_quality(const Trace *trace);
json_t *json_integer_or_null(bool known, int64_t value);
/* Writes `document` and releases it. */
void json_print(FILE *out, json_t *document);
