#include "query/requests/request_set.h"

#include "base/intern.h"
#include "base/near.h"
#include "base/units.h"
#include "query/change.h"

static RequestSet *request_set_new(const WaitGraph *graph, RequestSource source)
{
    RequestSet *set = g_new(RequestSet, 1);
    *set = (RequestSet){graph, source, .requests = g_array_new(false, false, sizeof(Request)),
                        .endpoints = g_array_new(false, false, sizeof(Endpoint))};
    return set;
}

void request_set_free(RequestSet *set)
{
    g_array_unref(set->requests);
    g_array_unref(set->endpoints);
    g_free(set);
}

bool trace_marks_requests(const Trace *trace)
{
    return g_strcmp0(g_hash_table_lookup(trace->facts, intern_string("request_marks")), "yes") == 0;
}

static int by_start(const void *a, const void *b)
{
    int64_t left = ((const Request *)a)->start, right = ((const Request *)b)->start;
    return (left > right) - (left < right);
}

static bool is_in(const Focus *focus, ThreadId thread)
{
    return !focus || (thread != NO_THREAD && focus_contains(focus, thread));
}

RequestSet *requests_from_sockets(const WaitGraph *graph, const RequestLog *log, const Focus *focus)
{
    RequestSet *set = request_set_new(graph, SOURCE_SOCKETS);
    const GArray *requests = request_log_requests(log), *endpoints = request_log_endpoints(log);
    set->log = log;
    g_array_append_vals(set->endpoints, endpoints->data, endpoints->len);
    g_autofree bool *is_of_others = g_new0(bool, endpoints->len);
    g_autofree bool *is_of_focus = g_new0(bool, endpoints->len);
    for (guint i = 0; i < requests->len; i++) {
        const Request *request = &g_array_index(requests, Request, i);
        bool wanted = is_in(focus, request->writer) || is_in(focus, request->reader);
        (wanted ? is_of_focus : is_of_others)[request->endpoint] = true;
        if (wanted)
            g_array_append_vals(set->requests, request, 1);
    }
    for (guint i = 0; i < endpoints->len; i++) {
        Endpoint *endpoint = &g_array_index(set->endpoints, Endpoint, i);
        if (is_of_others[i] && !is_of_focus[i])
            *endpoint = (Endpoint){endpoint->name};
    }
    g_array_sort(set->requests, by_start);
    return set;
}

static void add_span(RequestSet *set, ThreadId thread, Span span, uint16_t endpoint)
{
    Request request = {span.start, span.end, span.start, thread, thread, .endpoint = endpoint};
    g_array_append_val(set->requests, request);
}

RequestSet *requests_from_markers(const WaitGraph *graph, Markers *markers, const char *pattern,
                                  const Focus *focus)
{
    RequestSet *set = request_set_new(graph, SOURCE_MARKERS);
    g_array_append_vals(set->endpoints, &(Endpoint){intern_string(pattern)}, 1);
    g_autoptr(GArray) matching = markers_matching(markers, pattern);
    for (guint i = 0; i < matching->len; i++) {
        const Marker *marker = &g_array_index(matching, Marker, i);
        if (marker->thread == NO_THREAD || !is_in(focus, marker->thread))
            continue;
        if (marker->partial)
            set->partial++;
        else
            add_span(set, marker->thread, (Span){marker->start, marker->end}, 0);
    }
    return set;
}

typedef struct {
    const char *name;
    int64_t ns;
    uint32_t count;
} MarkerTotal;

static int most_time_first(const void *a, const void *b)
{
    const MarkerTotal *left = *(MarkerTotal *const *)a, *right = *(MarkerTotal *const *)b;
    return left->ns != right->ns ? (left->ns < right->ns) - (left->ns > right->ns)
                                 : strcmp(left->name, right->name);
}

/* "draw 7" and "draw 8" are one kind, "draw *". */
static const char *pattern_of(const char *name)
{
    size_t length = strlen(name);
    while (length && g_ascii_isdigit(name[length - 1]))
        length--;
    return name[length] ? intern_printf("%.*s*", (int)length, name) : name;
}

/* Of the outermost whole spans, a line for each of the kinds that have most time. */
static void list_main_markers(GString *out, const GArray *all, const Focus *focus)
{
    enum { MAX_LISTED = 10 };
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) totals = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < all->len; i++) {
        const Marker *marker = &g_array_index(all, Marker, i);
        if (marker->depth || marker->partial || !is_in(focus, marker->thread))
            continue;
        const char *name = pattern_of(marker->name);
        MarkerTotal *total = g_hash_table_lookup(by_name, name);
        if (!total) {
            total = g_memdup2(&(MarkerTotal){name}, sizeof *total);
            g_hash_table_insert(by_name, (char *)name, total);
            g_ptr_array_add(totals, total);
        }
        total->ns += MIN(marker->end - marker->start, MAX_TIME - total->ns);
        total->count++;
    }
    g_ptr_array_sort(totals, most_time_first);
    for (guint i = 0; i < MIN(totals->len, MAX_LISTED); i++) {
        const MarkerTotal *total = totals->pdata[i];
        g_string_append_printf(out, "%s\n%9s in %4u  %s",
                               i ? "" : "\nthose with most time:", format_duration(total->ns).text,
                               total->count, total->name);
    }
}

static void fail_with_near_markers(Markers *markers, const char *pattern, const Focus *focus,
                                   GError **error)
{
    const GArray *all = markers_all(markers);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        const Marker *marker = &g_array_index(all, Marker, i);
        if (is_in(focus, marker->thread))
            g_hash_table_add(names, (char *)pattern_of(marker->name));
    }
    g_autofree char *near = nearest_names(pattern, names);
    g_autoptr(GString) main_markers = g_string_new(NULL);
    list_main_markers(main_markers, all, focus);
    if (*near)
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--span: no span%s%s is called '%s', in which * stands for any text\nthe "
                    "nearest names: %s%s",
                    focus ? " of " : "", focus ? focus->name : "", pattern, near,
                    main_markers->str);
    else if (all->len && focus)
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--span: %s has no spans, though other threads do", focus->name);
    else
        g_set_error(error, WHYWAIT_ERROR, ERROR_FAILED,
                    "--span: the trace has no spans. They come from atrace's marks, as with "
                    "'trace-cmd record -e ftrace:print', and from Perfetto's track events");
}

Focus *focus_of_span(const Model *model, const char *name, ThreadId thread, Span span)
{
    GArray *threads = thread_list_new();
    g_array_append_val(threads, thread);
    Focus *focus = focus_of_threads(model, name, threads);
    focus->start = span.start;
    focus->end = span.end;
    focus->extent = EXTENT_SPAN;
    return focus;
}

Focus *focus_of_marker(const Model *model, Markers *markers, const char *pattern,
                       const Focus *within, GError **error)
{
    g_autoptr(GArray) matching = markers_matching(markers, pattern);
    const Marker *longest = NULL;
    uint32_t count = 0;
    for (guint i = 0; i < matching->len; i++) {
        const Marker *marker = &g_array_index(matching, Marker, i);
        if (marker->thread == NO_THREAD || !is_in(within, marker->thread))
            continue;
        count++;
        if (!longest || marker->end - marker->start > longest->end - longest->start)
            longest = marker;
    }
    if (!longest) {
        fail_with_near_markers(markers, pattern, within, error);
        return NULL;
    }
    const char *name =
        count > 1 ? intern_printf("%s (the longest of %u)", longest->name, count) : longest->name;
    return focus_of_span(model, name, longest->thread, (Span){longest->start, longest->end});
}

typedef enum { WAIT_FOR_OTHER, WAIT_FOR_WORK, WAIT_FOR_WORK_IN_VAIN } WaitPurpose;

static WaitPurpose purpose_of(const WaitGraph *graph, const Focus *focus, const Interval *wait)
{
    WaitKind kind = graph_site(graph, wait->site).kind;
    bool is_for_input = kind == WAIT_POLL || kind == WAIT_ACCEPT;
    if (wait->state != STATE_SLEEP || !(is_for_input || kind == WAIT_READ || kind == WAIT_UNKNOWN))
        return WAIT_FOR_OTHER;
    if (wait->wake == WAKE_THREAD)
        return focus_contains(focus, wait->other) ? WAIT_FOR_OTHER : WAIT_FOR_WORK;
    if (wait->wake == WAKE_NETWORK || wait->wake == WAKE_INTERRUPT)
        return WAIT_FOR_WORK;
    return is_for_input || wait->wake == WAKE_UNKNOWN ? WAIT_FOR_WORK_IN_VAIN : WAIT_FOR_OTHER;
}

static uint16_t endpoint_of_group(RequestSet *set, const Thread *thread)
{
    const char *name = thread_group_name(thread, thread->name);
    for (guint i = 0; i < set->endpoints->len; i++) {
        if (g_array_index(set->endpoints, Endpoint, i).name == name || i == MAX_ENDPOINTS - 1)
            return (uint16_t)i;
    }
    g_array_append_vals(set->endpoints, &(Endpoint){name}, 1);
    return (uint16_t)(set->endpoints->len - 1);
}

static void add_bursts(RequestSet *set, const Focus *focus, const Thread *thread)
{
    int64_t start = -1;
    int endpoint = -1;
    for (uint32_t i = 0; i < history_count(graph_history(set->graph), thread->id); i++) {
        Interval interval = graph_interval(set->graph, thread->id, i);
        WaitPurpose purpose = purpose_of(set->graph, focus, &interval);
        if (purpose != WAIT_FOR_OTHER && start >= 0) {
            endpoint = endpoint < 0 ? endpoint_of_group(set, thread) : endpoint;
            add_span(set, thread->id, (Span){start, interval.start}, (uint16_t)endpoint);
        }
        if (purpose != WAIT_FOR_OTHER || interval.state == STATE_UNKNOWN)
            start = purpose == WAIT_FOR_WORK ? interval.end : -1;
    }
}

RequestSet *requests_from_bursts(const WaitGraph *graph, const Focus *focus)
{
    RequestSet *set = request_set_new(graph, SOURCE_BURSTS);
    for (guint i = 0; i < focus->threads->len; i++)
        add_bursts(set, focus,
                   model_thread(graph_model(graph), g_array_index(focus->threads, ThreadId, i)));
    g_array_sort(set->requests, by_start);
    return set;
}
