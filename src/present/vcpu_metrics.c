#include "present/vcpu_metrics.h"

#include "base/units.h"
#include "present/json.h"
#include "present/table.h"
#include "query/vm/exits.h"
#include "query/vm/metrics.h"

#include <inttypes.h>

void write_metrics_text(FILE *out, const GArray *metrics)
{
    for (guint i = 0; i < metrics->len; i++) {
        const Metric *metric = &g_array_index(metrics, Metric, i);
        fprintf(out, "%s\t%.4f sec", printable(metric->name), to_seconds(metric->ns));
        if (metric->total_name)
            fprintf(out, "\t(ratio: %.3f%% of %s)", metric->percent, metric->total_name);
        fputc('\n', out);
    }
}

/* Names can collide: by invalid bytes, or where one thread is "x" and another "x_ratio". */
static void add_scalar(json_t *document, GHashTable *uses, const char *name, const char *suffix,
                       const char *units, double value)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *wanted = g_strconcat(valid, suffix, NULL);
    g_autofree char *key = g_strdup(wanted);
    guint use = GPOINTER_TO_UINT(g_hash_table_lookup(uses, wanted));
    while (json_object_get(document, key)) {
        g_free(key);
        key = g_strdup_printf("%s#%u", wanted, ++use + 1);
    }
    g_hash_table_insert(uses, g_steal_pointer(&wanted), GUINT_TO_POINTER(use));
    json_object_set_new(document, key,
                        json_pack("{s{sssssssf}}", "summary", "units", units,
                                  "improvement_direction", "down", "type", "scalar", "value",
                                  value));
}

void write_metrics_tast(FILE *out, const GArray *metrics)
{
    json_t *document = json_object();
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < metrics->len; i++) {
        const Metric *metric = &g_array_index(metrics, Metric, i);
        add_scalar(document, uses, metric->name, "", metric->is_count ? "count" : "sec",
                   metric->is_count ? (double)metric->ns : to_seconds(metric->ns));
        if (metric->total_name)
            add_scalar(document, uses, metric->name, "_ratio", "percent", metric->percent);
    }
    json_print(out, document);
}

void write_exits_text(FILE *out, const char *vm, const GArray *exits)
{
    static const char *const headings[] = {"EXIT", "VCPU", "COUNT", "TOTAL", "P50", "P99"};
    g_autoptr(Table) table = table_new("lrrrrr");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_BOLD, "%s", headings[i]);
    for (guint i = 0; i < exits->len; i++) {
        const ExitRow *row = &g_array_index(exits, ExitRow, i);
        Style style = row->vcpu == ALL_VCPUS ? STYLE_PLAIN : STYLE_DIM;
        table_cell(table, style, "%s", row->reason);
        if (row->vcpu == ALL_VCPUS)
            table_cell(table, style, "all");
        else
            table_cell(table, style, "%" PRId64, row->vcpu);
        table_cell(table, style, "%" PRIu64, row->count);
        table_cell(table, style, "%s", format_duration(row->total_ns).text);
        table_cell(table, style, "%s", format_duration(row->p50_ns).text);
        table_cell(table, style, "%s", format_duration(row->p99_ns).text);
    }
    fprintf(out, "\n%s%s", vm ? printable(vm) : "", vm ? ":\n" : "");
    table_print(table, out, 0);
}
