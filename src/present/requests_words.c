#include "present/requests.h"

#include "base/units.h"
#include "present/finding_words.h"
#include "query/missing_names.h"

#include <inttypes.h>

enum {
    MAX_VERDICT = 400,  /* characters */
    UNSURE_PERCENT = 5, /* of the requests */
    GUESSED_PERCENT = 25,
};

const char *requests_noun(const RequestSet *set, uint64_t count)
{
    static const char *const nouns[][2] = {[SOURCE_SOCKETS] = {"requests", "request"},
                                           [SOURCE_MARKERS] = {"spans", "span"},
                                           [SOURCE_BURSTS] = {"bursts of work", "burst of work"}};
    return nouns[set->source][count == 1];
}

bool is_count_sure(const Tail *tail)
{
    return percent_of(MAX(tail->overlapped, tail->in_parts), tail->by_latency->len) <
           UNSURE_PERCENT;
}

char *command_for_request(const Tails *tails, const Request *request, const char *view)
{
    int64_t origin = model_trace_span(graph_model(tails->set->graph)).start;
    return g_strdup_printf("%s --request %.15gs", view,
                           to_seconds(MAX(request->start - origin, 0)));
}

GArray *latency_buckets(const Tails *tails, const Tail *tail)
{
    GArray *buckets = g_array_new(false, false, sizeof(LatencyBucket));
    uint32_t counted = 0;
    for (int64_t from = 0, to = MILLISECOND >> 6;
         counted<tail->by_latency->len; from = to, to = to> INT64_MAX / 2 ? INT64_MAX : 2 * to) {
        LatencyBucket bucket = {from, to, tail_count_below(tails, tail, to) - counted};
        counted += bucket.count;
        if (counted)
            g_array_append_val(buckets, bucket);
    }
    return buckets;
}

static const Thread *server_of(const Tails *tails, const Request *request)
{
    return model_thread(graph_model(tails->set->graph),
                        request->writer == NO_THREAD ? request->reader : request->writer);
}

static void describe_latency(GString *out, const Tails *tails, const Tail *tail)
{
    static const char *const joints[] = {
        [SOURCE_SOCKETS] = "to", [SOURCE_MARKERS] = "called", [SOURCE_BURSTS] = "by"};
    guint count = tail->by_latency->len;
    g_string_append_printf(out, "%s %s %s %.60s", format_count(count).text,
                           requests_noun(tails->set, count), joints[tails->set->source],
                           tail->endpoint->name);
    if (tails->set->source == SOURCE_BURSTS)
        g_string_append(out, ", standing in for requests");
    if (count > 1)
        g_string_append_printf(out, ": p50 %s, p99 %s, max",
                               format_duration(tail->latency.p50_ns).text,
                               format_duration(tail->latency.p99_ns).text);
    g_string_append_printf(out, "%s %s.", count > 1 ? "" : ":",
                           format_duration(tail->latency.max_ns).text);
}

/* A tail of under 1% moves only the maximum, and the lack of one moves the median most. */
static void describe_remedy(GString *out, const Tails *tails, const Tail *tail)
{
    Percentiles now = tail->latency, then = tail->with_remedy;
    bool moves_p99 = now.p99_ns >= tail->slow_ns && then.p99_ns < now.p99_ns / 4 * 3;
    const char *figure = !tail->slow.count ? "p50" : moves_p99 ? "p99" : "the maximum";
    int64_t ns = !tail->slow.count ? then.p50_ns : moves_p99 ? then.p99_ns : then.max_ns;
    if (tail->slow.count && !moves_p99 && then.max_ns >= now.max_ns / 10 * 9)
        return;
    g_string_append_printf(out, " %s would bring %s to about %s.",
                           remedy_in_words(tails->set->graph, &tail->lead, tail->remedy), figure,
                           format_duration(ns).text);
}

static void describe_lead(GString *out, const Tails *tails, const Tail *tail, Verbosity verbosity)
{
    const RequestGroup *group = tail_lead_group(tail);
    bool are_firsts = tail->slow_firsts > group->count / 2 &&
                      tail->endpoint->connections < tail->by_latency->len / 2;
    if (!tail->slow.count)
        g_string_append(out, tail->by_latency->len > 1 ? " None stands out;" : " Of that,");
    else if (group->count == 1)
        g_string_append_printf(out, " In the slow one%s,",
                               are_firsts ? ", a connection's first" : "");
    else
        g_string_append_printf(out, " In the %s slow ones%s,", format_count(group->count).text,
                               are_firsts ? ", mostly their connections' first" : "");
    g_string_append_printf(out, " %.0f%% of the time was ",
                           percent_of(tail->lead.ns, group->blame->elapsed));
    describe_finding(out, tails->set->graph, &tail->lead, tail->remedy,
                     server_of(tails, group_sample(tails, group, 0)), verbosity);
    g_string_append_c(out, '.');
    if (tail->remedy)
        describe_remedy(out, tails, tail);
}

static void describe_pending(GString *out, const Tails *tails, const Tail *tail,
                             Verbosity verbosity)
{
    const Endpoint *endpoint = tail->endpoint;
    const Blame *blame = tail->oldest_pending;
    g_string_append_printf(out, "%s %s to %.60s had no reply by the end, the oldest after %s.",
                           format_count(endpoint->pending).text,
                           requests_noun(tails->set, endpoint->pending), endpoint->name,
                           format_duration(request_ns(&endpoint->oldest_pending)).text);
    if (!blame || !blame->causes->len)
        return;
    Finding finding = finding_of_cause(blame, blame->causes->pdata[0]);
    g_string_append_printf(out, " For the thread that read it, %.0f%% of that was ",
                           percent_of(finding.ns, blame->elapsed));
    describe_finding(out, tails->set->graph, &finding, NULL,
                     server_of(tails, &endpoint->oldest_pending), verbosity);
    g_string_append_c(out, '.');
}

static const Tail *find_unanswering(const Tails *tails)
{
    for (guint i = 0; i < tails->tails->len; i++) {
        if (tail_at(tails, i)->endpoint->pending)
            return tail_at(tails, i);
    }
    return NULL;
}

static char *compose(const Tails *tails, const Focus *focus, Verbosity verbosity)
{
    GString *out = g_string_new(NULL);
    Span span = model_span(graph_model(tails->set->graph));
    if (tails->set->requests->len) {
        const Tail *busiest = tail_at(tails, 0);
        describe_latency(out, tails, busiest);
        if (busiest->is_stuck)
            describe_pending(g_string_append(out, " But "), tails, busiest, verbosity);
        else if (busiest->lead.cause)
            describe_lead(out, tails, busiest, verbosity);
    } else if (find_unanswering(tails)) {
        describe_pending(out, tails, find_unanswering(tails), verbosity);
    } else {
        g_string_printf(
            out,
            "%.100s was idle: it waited for work, and answered no request in %s. "
            "Record it while it is under load.",
            focus ? focus->name : "The server",
            format_duration(focus ? focus->end - focus->start : span.end - span.start).text);
    }
    return g_string_free(out, false);
}

char *requests_verdict(const Tails *tails, const Focus *focus)
{
    char *full = compose(tails, focus, WORDS_FULL);
    if (strlen(full) <= MAX_VERDICT)
        return full;
    g_free(full);
    return compose(tails, focus, WORDS_BRIEF);
}

static void add_endpoint_notes(GPtrArray *sentences, const Tails *tails, const Tail *tail)
{
    const char *name = tail->endpoint->name;
    if (!is_count_sure(tail))
        g_ptr_array_add(sentences,
                        g_strdup_printf("The count at %s is unsure: %u of %u arrived before the "
                                        "last reply had ended, and %u in "
                                        "several parts. With pipelining or multiplexing, as in "
                                        "HTTP/2, one may stand for several.",
                                        name, tail->overlapped, tail->by_latency->len,
                                        tail->in_parts));
    const RequestGroup *group = tail_lead_group(tail);
    if (group->explained < group->count)
        g_ptr_array_add(
            sentences,
            g_strdup_printf("At %s, the causes are those of an even sample: %s of %s %s %s.", name,
                            format_count(group->explained).text, format_count(group->count).text,
                            tail->slow.count ? "slow" : "typical",
                            requests_noun(tails->set, group->count)));
    if (tail->lead.cause && percent_of(tail->lead.guessed_ns, tail->lead.ns) >= GUESSED_PERCENT)
        g_ptr_array_add(sentences,
                        g_strdup_printf("At %s, the main cause rests on a guess: that %s.", name,
                                        rules[tail->lead.guess].assumption));
    if (group->blame && tail == tail_at(tails, 0))
        explain_unnamed_code(group->blame, sentences);
}

void add_request_notes(GPtrArray *sentences, const Tails *tails)
{
    const RequestSet *set = tails->set;
    if (set->source == SOURCE_BURSTS && set->requests->len)
        g_ptr_array_add(
            sentences,
            g_strdup(
                "The trace has no socket events, so a thread's bursts between idle waits stand in "
                "for "
                "requests. They leave out queueing, and any wait for another program ends one. "
                "'whywait record' marks real requests."));
    if (set->partial)
        g_ptr_array_add(sentences,
                        g_strdup_printf("Spans whose start or end is missing are left out: %" PRIu64
                                        ".",
                                        set->partial));
    for (guint i = 0; i < MIN(tails->tails->len, MAX_ENDPOINTS_SHOWN); i++)
        add_endpoint_notes(sentences, tails, tail_at(tails, i));
    if (tails->changes->len || (tails->tails->len && tail_at(tails, 0)->remedy))
        g_ptr_array_add(sentences, g_strdup("A prediction scales each one's own path, and keeps "
                                            "the times at which they arrived. It "
                                            "does not foresee a queue that grows, or clients that "
                                            "send more when answered sooner."));
}
