#include "present/timeline/request_lanes.h"

#include "present/finding_words.h"
#include "present/timeline/span_lanes.h"
#include "query/requests/tail.h"

/* A page cannot walk a path itself, so it holds those of the slowest requests, up to this size. */
enum { MAX_PATH_STEPS = 300000, MAX_SLOWEST = 100 };

/* Each has lanes of its own. */
typedef enum { GROUP_CHOSEN, GROUP_SLOW, GROUP_OTHER, GROUP_COUNT } Group;

typedef struct {
    const Request *request;
    RequestPlace place;
} Placed;

typedef struct {
    RequestLanes *lanes;
    const RequestSet *set;
    const Request *chosen;
    GArray *placed; /* Placed */
    CodeFinder *codes;
    GArray *path; /* that the walk adds to */
    Span walked;  /* the part of the request that is drawn */
} Builder;

/* By endpoint: how long a slow request takes at least. */
static int64_t *slow_limits(const RequestSet *set)
{
    int64_t *limits = g_new0(int64_t, set->endpoints->len);
    g_autoptr(Tails) tails = tails_new(set, 0);
    for (guint i = 0; i < tails->tails->len; i++) {
        const Tail *tail = tail_at(tails, i);
        limits[tail->endpoint - (const Endpoint *)set->endpoints->data] =
            tail->slow.count ? tail->slow_ns : MAX_TIME;
    }
    return limits;
}

static void place_requests(Builder *builder, const int64_t *limits, Group group)
{
    const RequestSet *set = builder->set;
    int64_t origin = model_trace_span(graph_model(set->graph)).start;
    GPtrArray *lanes = span_lanes_new();
    for (uint32_t i = 0; i < set->requests->len; i++) {
        const Request *request = request_at(set, i);
        bool slow = request_ns(request) >= limits[request->endpoint];
        if (group != (request == builder->chosen ? GROUP_CHOSEN : slow ? GROUP_SLOW : GROUP_OTHER))
            continue;
        Item item = {MAX(request->start, origin), request->end,
                     .attributes = {
                         .source = g_array_index(set->endpoints, Endpoint, request->endpoint).name,
                         .key = slow ? SPAN_SLOW : SPAN_PLAIN,
                         .other = request->writer,
                         .cpu = NO_CPU}};
        item.extra = item.start - request->start;
        int lane = span_lanes_add(lanes, item, 0);
        builder->lanes->left_out += lane < 0;
        if (lane < 0)
            continue;
        RequestPlace place = {builder->lanes->lanes->len + (uint32_t)lane,
                              ((GArray *)lanes->pdata[lane])->len - 1};
        g_array_append_val(builder->placed, ((Placed){request, place}));
    }
    g_ptr_array_extend_and_steal(builder->lanes->lanes, lanes);
}

static int slowest_first(const void *left, const void *right)
{
    int64_t a = request_ns(((const Placed *)left)->request);
    int64_t b = request_ns(((const Placed *)right)->request);
    return (a < b) - (a > b);
}

static int by_start(const void *left, const void *right)
{
    int64_t a = ((const Item *)left)->start;
    int64_t b = ((const Item *)right)->start;
    return (a > b) - (a < b);
}

/* Steps come latest first. */
static void take_step(void *data, const PathStep *step)
{
    Builder *builder = data;
    Span span = {MAX(step->span.start, builder->walked.start), step->span.end};
    if (span.start >= span.end)
        return;
    bool waits = step->cause.kind != CAUSE_CPU && step->cause.kind != CAUSE_RUNQUEUE;
    const char *code = waits ? code_in_words(code_of(builder->codes, step->cause.stack)) : NULL;
    RequestCause cause = {step->cause.name, code, step->cause.kind, step->thread,
                          path_step_site(step)};
    uint32_t key = record_set_add(&builder->lanes->causes, &cause);
    GArray *path = builder->path;
    Item *later = span.end < builder->walked.end && path->len
                      ? &g_array_index(path, Item, path->len - 1)
                      : NULL;
    if (later && later->attributes.key == key && later->start == span.end)
        later->start = span.start;
    else
        g_array_append_val(path,
                           ((Item){span.start, span.end,
                                   .attributes = {.key = key, .other = NO_THREAD, .cpu = NO_CPU}}));
}

static void add_paths(Builder *builder)
{
    RequestLanes *lanes = builder->lanes;
    for (guint i = 0; i < lanes->lanes->len; i++)
        g_ptr_array_add(lanes->paths, g_array_new(false, false, sizeof(Item)));
    g_autoptr(RequestWalker) walker = request_walker_new(builder->set);
    uint64_t steps = 0;
    for (guint i = 0; i < builder->placed->len; i++) {
        const Placed *placed = &g_array_index(builder->placed, Placed, i);
        if (steps >= MAX_PATH_STEPS && placed->request != builder->chosen)
            continue;
        Item *item = &g_array_index((GArray *)lanes->lanes->pdata[placed->place.lane], Item,
                                    placed->place.index);
        item->attributes.flags |= REQUEST_HAS_PATH;
        builder->path = lanes->paths->pdata[placed->place.lane];
        builder->walked = (Span){item->start, item->end};
        steps += request_walk(walker, placed->request, 0,
                              (PathVisitor){.step = take_step, .data = builder});
    }
    for (guint i = 0; i < lanes->paths->len; i++)
        g_array_sort(lanes->paths->pdata[i], by_start);
}

RequestLanes *request_lanes_new(const RequestSet *set, const Request *chosen, NameTable *names)
{
    RequestLanes *lanes = g_new(RequestLanes, 1);
    *lanes = (RequestLanes){.set = set,
                            .has_chosen = chosen != NULL,
                            .lanes = span_lanes_new(),
                            .paths = span_lanes_new(),
                            .slowest = g_array_new(false, false, sizeof(RequestPlace))};
    record_set_init(&lanes->causes, sizeof(RequestCause));
    for (guint i = 0; i < set->endpoints->len; i++)
        name_table_add(names, g_array_index(set->endpoints, Endpoint, i).name);
    g_autoptr(GArray) placed = g_array_new(false, false, sizeof(Placed));
    g_autofree int64_t *limits = slow_limits(set);
    g_autoptr(CodeFinder) codes = code_finder_new(model_trace(graph_model(set->graph))->stacks);
    Builder builder = {lanes, set, chosen, placed, codes};
    for (Group group = 0; group < GROUP_COUNT; group++)
        place_requests(&builder, limits, group);
    g_array_sort(placed, slowest_first);
    for (guint i = 0; i < MIN(placed->len, MAX_SLOWEST); i++)
        g_array_append_val(lanes->slowest, g_array_index(placed, Placed, i).place);
    add_paths(&builder);
    return lanes;
}

void request_lanes_free(RequestLanes *lanes)
{
    g_ptr_array_unref(lanes->lanes);
    g_ptr_array_unref(lanes->paths);
    record_set_clear(&lanes->causes);
    g_array_unref(lanes->slowest);
    g_free(lanes);
}
