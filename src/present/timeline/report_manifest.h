/* The manifest's account of causes, in the words and colours of the terminal's report. */
#pragma once

#include "present/timeline/timeline.h"

#include <jansson.h>

/* CauseKind[], Report | null and Requests | null of viewer/data/manifest.ts. */
json_t *kinds_json(void);
json_t *report_manifest_json(const Timeline *timeline);
json_t *requests_manifest_json(const Timeline *timeline);
