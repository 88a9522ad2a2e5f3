/* A blame's part of a JSON document. */
#pragma once

#include "present/json.h"
#include "query/finding.h"

/* `causes`, with their `parts`. */
json_t *blamed_causes_json(const Blame *blame);
json_t *waits_json(const Blame *blame);
/* An item of `changes`. */
json_t *change_json(const Blame *blame, const Change *change);
/* Each is null where there is none. */
json_t *code_json(Code code);
json_t *resource_json(const WaitGraph *graph, WaitSiteId site);
