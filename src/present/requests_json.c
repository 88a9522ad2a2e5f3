#include "present/requests.h"

#include "present/blame_json.h"

const char *request_source_name(RequestSource source)
{
    static const char *const names[] = {
        [SOURCE_SOCKETS] = "sockets", [SOURCE_MARKERS] = "spans", [SOURCE_BURSTS] = "bursts"};
    return names[source];
}

json_t *percentiles_json(Percentiles percentiles)
{
    return json_pack("{sI sI sI}", "p50_ns", (json_int_t)percentiles.p50_ns, "p99_ns",
                     (json_int_t)percentiles.p99_ns, "max_ns", (json_int_t)percentiles.max_ns);
}

static json_t *histogram_json(const Tails *tails, const Tail *tail)
{
    g_autoptr(GArray) buckets = latency_buckets(tails, tail);
    json_t *list = json_array();
    for (guint i = 0; i < buckets->len; i++) {
        const LatencyBucket *bucket = &g_array_index(buckets, LatencyBucket, i);
        json_array_append_new(list, json_pack("{sI sI sI}", "from_ns", (json_int_t)bucket->from_ns,
                                              "to_ns", (json_int_t)bucket->to_ns, "count",
                                              (json_int_t)bucket->count));
    }
    return list;
}

static json_t *group_json(const RequestGroup *group)
{
    return json_pack("{sI sI sI so so}", "count", (json_int_t)group->count, "explained",
                     (json_int_t)group->explained, "ns", (json_int_t)group->blame->elapsed,
                     "causes", blamed_causes_json(group->blame), "waits", waits_json(group->blame));
}

static json_t *request_json(const Tails *tails, const Request *request, const Blame *blame,
                            const char *view)
{
    const Model *model = graph_model(tails->set->graph);
    g_autofree char *command = view ? command_for_request(tails, request, view) : NULL;
    bool has_sizes = tails->set->source == SOURCE_SOCKETS;
    ThreadId thread = request->writer == NO_THREAD ? request->reader : request->writer;
    return json_pack(
        "{sI sI sI sI si so so so so so}", "start_ns", (json_int_t)request->start, "offset_ns",
        (json_int_t)(request->start - model_trace_span(model).start), "ns",
        (json_int_t)request_ns(request), "queued_ns", (json_int_t)(request->read - request->start),
        "tid", model_thread(model, thread)->tid, "bytes_in",
        json_integer_or_null(has_sizes, request->bytes_in), "bytes_out",
        json_integer_or_null(has_sizes, request->bytes_out), "causes", blamed_causes_json(blame),
        "waits", waits_json(blame), "command", json_text(command));
}

static json_t *prediction_json(const Tail *tail, const Change *changes, size_t count,
                               Percentiles predicted)
{
    json_t *prediction = percentiles_json(predicted), *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, change_json(tail_lead_group(tail)->blame, &changes[i]));
    json_object_set_new(prediction, "changes", list);
    return prediction;
}

static json_t *tail_json(const Tails *tails, const Tail *tail, const char *view)
{
    const Endpoint *endpoint = tail->endpoint;
    json_t *slowest = json_array();
    for (guint i = 0; i < tail->slowest->len; i++) {
        const ExplainedRequest *one = &g_array_index(tail->slowest, ExplainedRequest, i);
        json_array_append_new(slowest, request_json(tails, one->request, one->blame, view));
    }
    json_t *object =
        json_pack("{so sI sb}", "name", json_text(endpoint->name), "count",
                  (json_int_t)tail->by_latency->len, "count_is_sure", is_count_sure(tail));
    json_object_update_new(object, tail->by_latency->len
                                       ? percentiles_json(tail->latency)
                                       : json_pack("{sn sn sn}", "p50_ns", "p99_ns", "max_ns"));
    json_object_update_new(
        object,
        json_pack("{sI sI sI sI sI sI sI so so so so}", "slow_ns", (json_int_t)tail->slow_ns,
                  "connections", (json_int_t)endpoint->connections, "silent_connections",
                  (json_int_t)endpoint->silent, "unanswered", (json_int_t)endpoint->unanswered,
                  "pending", (json_int_t)endpoint->pending, "overlapped",
                  (json_int_t)tail->overlapped, "in_parts", (json_int_t)tail->in_parts, "histogram",
                  histogram_json(tails, tail), "typical", group_json(&tail->typical), "slow",
                  group_json(&tail->slow), "slowest", slowest));
    json_object_set_new(object, "oldest_pending",
                        tail->oldest_pending ? request_json(tails, &endpoint->oldest_pending,
                                                            tail->oldest_pending, view)
                                             : json_null());
    json_object_set_new(object, "remedy",
                        tail->remedy ? prediction_json(tail, tail->remedy, 1, tail->with_remedy)
                                     : json_null());
    if (tails->changes->len)
        json_object_set_new(object, "what_if",
                            prediction_json(tail, (const Change *)tails->changes->data,
                                            tails->changes->len, tail->with_changes));
    return object;
}

json_t *tails_json(const Tails *tails, const char *view)
{
    json_t *list = json_array();
    for (guint i = 0; i < tails->tails->len; i++)
        json_array_append_new(list, tail_json(tails, tail_at(tails, i), view));
    return list;
}
