#include "tlb/tlb_report.h"

#include "base/units.h"
#include "present/json.h"
#include "present/table.h"

#include <inttypes.h>

enum { BAR_WIDTH = 40 };

static const struct {
    const char *key, *label;
} series_names[TLB_SERIES_COUNT] = {
    [TLB_SELF] = {"self", "self"},
    [TLB_ASYNC] = {"async", "async"},
    [TLB_SYNCED] = {"synced", "synced"},
    [TLB_SYNCED_ORIGIN] = {"synced_origin", "synced (origin)"},
    [TLB_SYNCED_REMOTE] = {"synced_remote", "synced (remote)"},
    [TLB_WORK] = {"work", "work"},
};
static const int table_order[] = {TLB_SELF,          TLB_ASYNC,         TLB_SYNCED,
                                  TLB_SYNCED_ORIGIN, TLB_SYNCED_REMOTE, TLB_WORK};
static const char *const figure_keys[FIGURE_COUNT] = {"avg_ns", "p50_ns", "p99_ns", "max_ns"};

/* One line of a table: a series with something in it. */
typedef struct {
    int32_t vcpu;
    int kind;
    const Histogram *series;
} Row;

static GArray *list_rows(const TlbStats *stats, bool startup)
{
    GArray *rows = g_array_new(false, false, sizeof(Row));
    for (guint i = 0; i < stats->vcpus->len; i++) {
        const TlbVcpu *vcpu = stats->vcpus->pdata[i];
        for (size_t k = 0; vcpu && k < G_N_ELEMENTS(table_order); k++) {
            const TlbTally *tally = startup ? &vcpu->startup : &vcpu->running;
            Row row = {vcpu->index, table_order[k], &tally->series[table_order[k]]};
            if (row.series->count)
                g_array_append_val(rows, row);
        }
    }
    return rows;
}

/* A self flush waits for nothing by definition, so its zeros are not measurements. */
static bool is_dominated(const TlbReport *report, int kind, int64_t ns)
{
    return kind != TLB_SELF && ns < tlb_trust_limit(&report->probing);
}

typedef struct {
    int64_t from, to;
    uint64_t count;
} Bucket;

/* Powers of two, from the shortest time to the longest. */
static GArray *list_buckets(const Histogram *series)
{
    GArray *buckets = g_array_new(false, false, sizeof(Bucket));
    uint64_t below = 0;
    for (int bits = 0; bits < 63 && below < series->count; bits++) {
        int64_t limit = INT64_C(1) << bits;
        Bucket bucket = {limit / 2, limit, histogram_count_below(series, limit) - below};
        below += bucket.count;
        if (below)
            g_array_append_val(buckets, bucket);
    }
    return buckets;
}

static void write_rows(FILE *out, const TlbReport *report, const GArray *rows)
{
    static const char *const headings[] = {"vCPU",   "kind", "count", "average",
                                           "median", "p99",  "max"};
    g_autoptr(Table) table = table_new("rlrrrrr");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_BOLD, "%s", headings[i]);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        table_cell(table, STYLE_PLAIN, "%d", row->vcpu);
        table_cell(table, STYLE_PLAIN, "%s", series_names[row->kind].label);
        table_cell(table, STYLE_PLAIN, "%" PRIu64, row->series->count);
        for (TlbFigure figure = 0; figure < FIGURE_COUNT; figure++) {
            int64_t ns = tlb_figure(row->series, figure);
            if (row->kind == TLB_SELF)
                table_cell(table, STYLE_DIM, "-");
            else if (is_dominated(report, row->kind, ns))
                table_cell(table, STYLE_DIM, "~%s", format_duration(ns).text);
            else
                table_cell(table, STYLE_PLAIN, "%s", format_duration(ns).text);
        }
    }
    table_print(table, out, 0);
}

static void write_histogram(FILE *out, const TlbReport *report, const Row *row)
{
    g_autoptr(GArray) buckets = list_buckets(row->series);
    uint64_t tallest = 1;
    for (guint i = 0; i < buckets->len; i++)
        tallest = MAX(tallest, g_array_index(buckets, Bucket, i).count);
    g_autoptr(Table) table = table_new("rlrrl");
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *bucket = &g_array_index(buckets, Bucket, i);
        g_autofree char *bar = g_strnfill((bucket->count * BAR_WIDTH + tallest - 1) / tallest, '#');
        bool dominated = is_dominated(report, row->kind, bucket->from);
        table_cell(table, STYLE_PLAIN, "%s%s", dominated ? "~" : "",
                   format_duration(bucket->from).text);
        table_cell(table, STYLE_PLAIN, "to");
        table_cell(table, STYLE_PLAIN, "%s", format_duration(bucket->to).text);
        table_cell(table, STYLE_PLAIN, "%" PRIu64, bucket->count);
        table_cell(table, dominated ? STYLE_DIM : STYLE_BLUE, "%s", bar);
    }
    fprintf(out, "\nvCPU %d, %s\n", row->vcpu, series_names[row->kind].label);
    table_print(table, out, 2);
}

static Quantity format_if_known(int64_t count)
{
    Quantity quantity = {"unknown"};
    if (count >= 0)
        g_snprintf(quantity.text, sizeof quantity.text, "%" PRId64, count);
    return quantity;
}

static void write_caveats(FILE *out, const TlbReport *report)
{
    const TlbProbing *probing = &report->probing;
    fprintf(out, "\nUnmatched flushes: %" PRIu64 ". Pending requests: %s. Lost events: %s.\n",
            report->stats->unmatched, format_if_known(probing->pending).text,
            format_if_known(probing->lost).text);
    if (probing->cost < 0)
        fputs("The probes' own cost is unknown: distrust times of a few microseconds.\n", out);
    else
        fprintf(out, "The probes cost %s a flush. ~ marks times under %s, which that dominates.\n",
                format_duration(probing->cost).text,
                format_duration(tlb_trust_limit(probing)).text);
}

void write_tlb_table(FILE *out, const TlbReport *report)
{
    g_autoptr(GArray) running = list_rows(report->stats, false);
    g_autoptr(GArray) startup = list_rows(report->stats, true);
    fprintf(out, "%" PRIu64 " TLB flushes in %s\n", report->stats->flushes,
            format_duration(report->elapsed).text);
    if (report->stats->flushes)
        fputs(
            "Times are waits, from the request until the flush starts; work is the flush itself.\n",
            out);
    if (startup->len) {
        fputs("\nStart-up (before the guest ran, or in a vCPU's reset)\n", out);
        write_rows(out, report, startup);
    }
    if (running->len) {
        fputs("\nWhile the guest ran\n", out);
        write_rows(out, report, running);
    }
    for (guint i = 0; report->histograms && i < running->len; i++) {
        const Row *row = &g_array_index(running, Row, i);
        if (row->kind != TLB_SELF && row->kind != TLB_SYNCED)
            write_histogram(out, report, row);
    }
    write_caveats(out, report);
}

void write_tlb_classic(FILE *out, const TlbReport *report)
{
    g_autoptr(GArray) rows = list_rows(report->stats, false);
    fputs("tlbflush report:\n", out);
    for (guint i = 0; i < rows->len; i++) {
        const Row *row = &g_array_index(rows, Row, i);
        if (row->kind != TLB_SYNCED_ORIGIN && row->kind != TLB_SYNCED_REMOTE)
            fprintf(out, "cpu %d %" PRIu64 " %s events: avg time %" PRId64 ", max %" PRId64 "\n",
                    row->vcpu, row->series->count, series_names[row->kind].key,
                    tlb_figure(row->series, FIGURE_AVERAGE), tlb_figure(row->series, FIGURE_MAX));
    }
}

static json_t *histogram_json(const Histogram *series)
{
    g_autoptr(GArray) buckets = list_buckets(series);
    json_t *list = json_array();
    for (guint i = 0; i < buckets->len; i++) {
        const Bucket *bucket = &g_array_index(buckets, Bucket, i);
        json_array_append_new(list, json_pack("{sIsIsI}", "from_ns", (json_int_t)bucket->from,
                                              "to_ns", (json_int_t)bucket->to, "count",
                                              (json_int_t)bucket->count));
    }
    return list;
}

static json_t *series_json(const TlbReport *report, int kind, const Histogram *series)
{
    json_t *object = json_pack("{sI}", "count", (json_int_t)series->count);
    json_t *dominated = json_array();
    for (TlbFigure figure = 0; figure < FIGURE_COUNT; figure++) {
        int64_t ns = tlb_figure(series, figure);
        json_object_set_new(object, figure_keys[figure], json_integer_or_null(series->count, ns));
        if (series->count && is_dominated(report, kind, ns))
            json_array_append_new(dominated, json_string(figure_keys[figure]));
    }
    json_object_set_new(object, "probe_dominated", dominated);
    if (report->histograms)
        json_object_set_new(object, "histogram", histogram_json(series));
    return object;
}

static json_t *add_tally(json_t *object, const TlbReport *report, const TlbTally *tally)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table_order); i++) {
        int kind = table_order[i];
        json_object_set_new(object, series_names[kind].key,
                            series_json(report, kind, &tally->series[kind]));
    }
    json_object_set_new(object, "unmatched", json_integer((json_int_t)tally->unmatched));
    return object;
}

json_t *tlb_report_json(const TlbReport *report)
{
    const TlbStats *stats = report->stats;
    const TlbProbing *probing = &report->probing;
    json_t *cpus = json_array();
    for (guint i = 0; i < stats->vcpus->len; i++) {
        const TlbVcpu *vcpu = stats->vcpus->pdata[i];
        if (!vcpu)
            continue;
        json_t *cpu = add_tally(json_pack("{si}", "cpu", vcpu->index), report, &vcpu->running);
        json_object_set_new(cpu, "startup", add_tally(json_object(), report, &vcpu->startup));
        json_array_append_new(cpus, cpu);
    }
    const struct {
        const char *key;
        int64_t value; /* negative if unknown */
    } totals[] = {
        {"elapsed_ns", report->elapsed},
        {"flushes", (int64_t)stats->flushes},
        {"unmatched", (int64_t)stats->unmatched},
        {"pending", probing->pending},
        {"lost", probing->lost},
        {"whole_flush_modes", (int64_t)stats->whole_modes},
        {"probe_cost_ns", probing->cost},
    };
    json_t *document = json_document();
    for (size_t i = 0; i < G_N_ELEMENTS(totals); i++)
        json_object_set_new(document, totals[i].key,
                            json_integer_or_null(totals[i].value >= 0, totals[i].value));
    json_object_set_new(document, "probe_points", json_text(probing->points));
    json_object_set_new(document, "cpus", cpus);
    return document;
}
