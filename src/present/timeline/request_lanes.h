/* A server's requests as lanes of spans, and beside each lane the paths of its requests. */
#pragma once

#include "base/record_set.h"
#include "present/timeline/name_table.h"
#include "present/timeline/track.h"
#include "query/path.h"
#include "query/requests/request_set.h"

/* In a request's ItemAttributes.flags. Its `source` is its endpoint, `other` is the thread that
 * answered, and `extra` is its part before the trace. */
enum { REQUEST_HAS_PATH = 1 };

/* What the key of a step stands for. It is compared as bytes. */
typedef struct {
    const char *name;
    const char *code; /* that waited, in words; or NULL */
    CauseKind kind;
    ThreadId thread;
    StepSite site;
} RequestCause;

typedef struct {
    uint32_t lane, index;
} RequestPlace;

typedef struct {
    const RequestSet *set;
    uint32_t left_out; /* these found no lane */
    bool has_chosen;   /* it has the first lane to itself */
    GPtrArray *lanes;  /* GArray of Item; those of slow requests come first */
    GPtrArray *paths;  /* for each lane, a GArray of Item */
    RecordSet causes;  /* RequestCause */
    GArray *slowest;   /* RequestPlace, slowest first */
} RequestLanes;

/* Adds the endpoints to `names`. `chosen` is sure to get a lane and a path, and may be NULL. */
RequestLanes *request_lanes_new(const RequestSet *set, const Request *chosen, NameTable *names);
void request_lanes_free(RequestLanes *lanes);
