/* A server's requests, in words, tables and JSON. Names in the sentences are as the trace has them:
 * escape them like any name. */
#pragma once

#include "present/json.h"
#include "query/requests/tail.h"

#include <stdio.h>

enum { MAX_ENDPOINTS_SHOWN = 4 }; /* in full, in text */

/* About the busiest endpoint. With none, `focus` is an idle server. */
char *requests_verdict(const Tails *tails, const Focus *focus);
/* Adds sentences, as char *, on what the counts and the predictions rest on. */
void add_request_notes(GPtrArray *sentences, const Tails *tails);

/* Whether each mark is likely to be one request. */
bool is_count_sure(const Tail *tail);
/* "requests", "spans" or "bursts", to agree with `count`. */
const char *requests_noun(const RequestSet *set, uint64_t count);
/* What opens the request in the timeline. `view` is the command that opens all of them. */
char *command_for_request(const Tails *tails, const Request *request, const char *view);

/* From `from_ns` up to twice that. */
typedef struct {
    int64_t from_ns, to_ns;
    uint32_t count;
} LatencyBucket;

/* LatencyBucket, from the fastest request's to the slowest's. */
GArray *latency_buckets(const Tails *tails, const Tail *tail);

/* Without `view` there are no commands. */
void write_tails(FILE *out, const Tails *tails, const char *view);
json_t *tails_json(const Tails *tails, const char *view);
json_t *percentiles_json(Percentiles percentiles);
const char *request_source_name(RequestSource source);
