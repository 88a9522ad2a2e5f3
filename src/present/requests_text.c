#include "present/requests.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/blame_text.h"
#include "present/finding_words.h"
#include "present/legend.h"
#include "present/report_layout.h"

enum {
    BAR_COLUMNS = 30,
    MAX_COMPARED = 6,
    MAX_SLOWEST = 3,
    MAX_OTHERS = 10,
    WORTH_A_ROW_PERCENT = 2
};

static void add_count(GString *text, uint64_t count, const char *what)
{
    if (count)
        g_string_append_printf(text, ", %s %s", format_count(count).text, what);
}

static void write_endpoint_heading(FILE *out, const Tails *tails, const Tail *tail)
{
    const Endpoint *endpoint = tail->endpoint;
    guint count = tail->by_latency->len;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: %s %s", endpoint->name, format_count(count).text,
                    requests_noun(tails->set, count));
    if (endpoint->connections)
        g_string_append_printf(text, " on %s connection%s",
                               format_count(endpoint->connections).text,
                               endpoint->connections == 1 ? "" : "s");
    add_count(text, endpoint->silent, "that sent nothing");
    add_count(text, endpoint->unanswered, "never answered");
    add_count(text, endpoint->pending, "still open at the end");
    if (count)
        g_string_append_printf(
            text, "; p50 %s, p99 %s, max %s", format_duration(tail->latency.p50_ns).text,
            format_duration(tail->latency.p99_ns).text, format_duration(tail->latency.max_ns).text);
    fprintf(out, "\n%s%s%s\n", style_code(out, STYLE_BOLD), printable(text->str),
            style_code(out, STYLE_PLAIN));
}

/* A bucket that has anything gets a mark, since the tail is the point. */
static void write_histogram(FILE *out, const Tails *tails, const Tail *tail)
{
    g_autoptr(GArray) buckets = latency_buckets(tails, tail);
    g_autoptr(Table) table = table_new("rrrl");
    uint32_t most = 0;
    for (guint i = 0; i < buckets->len; i++)
        most = MAX(most, g_array_index(buckets, LatencyBucket, i).count);
    for (guint i = 0; i < buckets->len; i++) {
        const LatencyBucket *bucket = &g_array_index(buckets, LatencyBucket, i);
        g_autofree char *bar =
            g_strnfill(((uint64_t)bucket->count * BAR_COLUMNS + most - 1) / MAX(most, 1), '#');
        table_cell(table, STYLE_DIM, "below");
        table_cell(table, STYLE_PLAIN, "%s", format_duration(bucket->to_ns).text);
        table_cell(table, STYLE_PLAIN, "%s", format_count(bucket->count).text);
        table_cell(table,
                   tail->slow.count && bucket->to_ns > tail->slow_ns ? STYLE_RED : STYLE_BLUE, "%s",
                   bar);
    }
    table_print(table, out, 2);
}

static int64_t ns_of_like_cause(const Blame *blame, const BlamedCause *like)
{
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if (cause->kind == like->kind && cause->name == like->name)
            return cause->ns;
    }
    return 0;
}

static void add_means(Table *table, const Tail *tail, int64_t typical, int64_t slow)
{
    table_cell(table, STYLE_PLAIN, "%s",
               typical ? format_duration(typical / tail->typical.explained).text : "-");
    table_cell(table, STYLE_PLAIN, "%s",
               slow ? format_duration(slow / tail->slow.explained).text : "-");
}

/* The largest causes of the slow ones, and then those that only the typical ones have much of. */
static void write_comparison(FILE *out, const Tail *tail)
{
    g_autoptr(Table) table = table_new("rrll");
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    const Blame *typical = tail->typical.blame, *slow = tail->slow.blame;
    table_cell(table, STYLE_DIM, "%s typical", format_count(tail->typical.count).text);
    table_cell(table, STYLE_DIM, "%s slow", format_count(tail->slow.count).text);
    table_cell(table, STYLE_DIM, "kind");
    table_cell(table, STYLE_DIM, "name");
    const Blame *groups[] = {slow, typical};
    for (size_t group = 0; group < G_N_ELEMENTS(groups); group++) {
        for (guint i = 0; i < MIN(groups[group]->causes->len, MAX_COMPARED); i++) {
            const BlamedCause *cause = groups[group]->causes->pdata[i];
            if (percent_of(cause->ns, groups[group]->elapsed) < WORTH_A_ROW_PERCENT ||
                !g_hash_table_add(shown, (char *)intern_printf("%d %s", cause->kind, cause->name)))
                continue;
            add_means(table, tail, ns_of_like_cause(typical, cause), ns_of_like_cause(slow, cause));
            table_cell(table, legend[cause->kind].style, "%s", cause_kind_name(cause->kind));
            table_cell(table, STYLE_BOLD, "%s", cause->name);
        }
    }
    add_means(table, tail, typical->elapsed, slow->elapsed);
    table_cell(table, STYLE_PLAIN, "in all");
    table_cell(table, STYLE_PLAIN, "%s", "");
    g_autofree char *heading =
        g_strdup_printf("The mean time of each cause, with slow meaning %s or more",
                        format_duration(tail->slow_ns).text);
    write_heading(out, heading);
    table_print(table, out, 2);
}

static void write_slowest(FILE *out, const Tails *tails, const Tail *tail, const char *view)
{
    g_autoptr(Table) table = table_new("rll");
    int64_t origin = model_trace_span(graph_model(tails->set->graph)).start;
    for (guint i = 0; i < MIN(tail->slowest->len, MAX_SLOWEST); i++) {
        const ExplainedRequest *one = &g_array_index(tail->slowest, ExplainedRequest, i);
        const BlamedCause *cause = one->blame->causes->len ? one->blame->causes->pdata[0] : NULL;
        table_cell(table, STYLE_BOLD, "%s", format_duration(request_ns(one->request)).text);
        table_cell(table, STYLE_PLAIN, "at %.3f s", to_seconds(one->request->start - origin));
        table_cell(table, STYLE_PLAIN, "%.0f%% %s",
                   percent_of(cause ? cause->ns : 0, one->blame->elapsed),
                   cause ? cause_in_words(cause->kind, cause->name) : "");
        if (!view)
            continue;
        g_autofree char *command = command_for_request(tails, one->request, view);
        table_cell(table, STYLE_PLAIN, "%s", "");
        table_cell(table, STYLE_PLAIN, "%s", "");
        table_cell(table, STYLE_DIM, "%s", command);
    }
    write_heading(out, "The slowest");
    table_print(table, out, 2);
}

static void write_prediction(FILE *out, const Tails *tails, const Tail *tail)
{
    g_autoptr(GString) text = g_string_new("With ");
    for (guint i = 0; i < tails->changes->len; i++) {
        const Change *change = &g_array_index(tails->changes, Change, i);
        g_string_append_printf(text, "%s%s x %g", i ? " and " : "", change_in_words(change),
                               change->factor);
    }
    g_string_append_printf(text, ", p50 would be about %s, p99 %s and the maximum %s.",
                           format_duration(tail->with_changes.p50_ns).text,
                           format_duration(tail->with_changes.p99_ns).text,
                           format_duration(tail->with_changes.max_ns).text);
    write_heading(out, "What if");
    write_wrapped(out, text->str, 2);
}

static void write_blame(FILE *out, const char *heading, const Blame *blame)
{
    write_heading(out, heading);
    write_causes(out, blame);
    write_waits(out, blame);
}

static void write_tail(FILE *out, const Tails *tails, const Tail *tail, const char *view)
{
    if (!tail->by_latency->len) {
        if (tail->oldest_pending)
            write_blame(out, "The thread that read the oldest", tail->oldest_pending);
        return;
    }
    write_histogram(out, tails, tail);
    if (tail->slow.count && tail->typical.count)
        write_comparison(out, tail);
    write_blame(out, tail->slow.count ? "The slow ones together" : "All of them together",
                tail_lead_group(tail)->blame);
    write_slowest(out, tails, tail, view);
    if (tails->changes->len)
        write_prediction(out, tails, tail);
}

void write_tails(FILE *out, const Tails *tails, const char *view)
{
    guint count = tails->tails->len, listed = MIN(count, MAX_ENDPOINTS_SHOWN + MAX_OTHERS);
    for (guint i = 0; i < listed; i++) {
        write_endpoint_heading(out, tails, tail_at(tails, i));
        if (i < MAX_ENDPOINTS_SHOWN)
            write_tail(out, tails, tail_at(tails, i), view);
    }
    if (listed < count)
        fprintf(out, "\n--json has %u more endpoints.\n", count - listed);
}
