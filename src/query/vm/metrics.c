#include "query/vm/metrics.h"

#include "base/intern.h"
#include "base/units.h"

#include <string.h>

void metrics_add(Metrics *metrics, const char *name, int64_t ns, const Total *total)
{
    Metric metric = {intern_printf("%s%s", metrics->prefix, name), ns};
    if (total) {
        metric.total_name = intern_printf("%s%s", metrics->prefix, total->name);
        metric.percent = percent_of(ns, total->ns);
    }
    g_array_append_val(metrics->list, metric);
}

GHashTable *tally_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void tally_add(GHashTable *tally, const char *name, int64_t ns)
{
    int64_t *sum = g_hash_table_lookup(tally, name);
    if (!sum)
        g_hash_table_insert(tally, (void *)name, sum = g_new0(int64_t, 1));
    *sum = add_times(*sum, ns);
}

static int largest_first(const void *left, const void *right)
{
    const Total *a = left, *b = right;
    return a->ns == b->ns ? strcmp(a->name, b->name) : (a->ns < b->ns) - (a->ns > b->ns);
}

GArray *tally_ranked(GHashTable *tally)
{
    GArray *ranked = g_array_new(false, false, sizeof(Total));
    GHashTableIter entries;
    void *name, *sum;
    for (g_hash_table_iter_init(&entries, tally); g_hash_table_iter_next(&entries, &name, &sum);) {
        Total entry = {name, *(int64_t *)sum};
        g_array_append_val(ranked, entry);
    }
    g_array_sort(ranked, largest_first);
    return ranked;
}

void metrics_add_ranked(Metrics *metrics, const char *kind, GHashTable *tally, const Total *total)
{
    g_autoptr(GArray) ranked = tally_ranked(tally);
    for (guint i = 0; i < ranked->len; i++) {
        const Total *entry = &g_array_index(ranked, Total, i);
        if (entry->ns >= metrics->minimum_ns)
            metrics_add(metrics, intern_printf("%s_%s", kind, entry->name), entry->ns, total);
    }
}
