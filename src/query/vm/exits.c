#include "query/vm/exits.h"

#include "base/intern.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    Histogram lengths;
    GArray *by_vcpu; /* ExitRow */
} Reason;

typedef struct {
    GHashTable *reasons; /* interned name -> Reason */
    uint32_t vcpu;
} Collector;

static void reason_free(void *data)
{
    Reason *reason = data;
    histogram_clear(&reason->lengths);
    g_array_unref(reason->by_vcpu);
    g_free(reason);
}

static void add_row(GArray *rows, const char *reason, int64_t vcpu, const Histogram *lengths)
{
    ExitRow row = {reason,
                   vcpu,
                   lengths->count,
                   lengths->sum,
                   histogram_quantile(lengths, 0.5),
                   histogram_quantile(lengths, 0.99)};
    g_array_append_val(rows, row);
}

static void collect(void *data, const char *name, const Histogram *lengths)
{
    const Collector *collector = data;
    Reason *reason = g_hash_table_lookup(collector->reasons, name);
    if (!reason) {
        reason = g_new(Reason, 1);
        *reason = (Reason){name, .by_vcpu = g_array_new(false, false, sizeof(ExitRow))};
        g_hash_table_insert(collector->reasons, (void *)name, reason);
    }
    histogram_merge(&reason->lengths, lengths);
    add_row(reason->by_vcpu, name, collector->vcpu, lengths);
}

static int most_frequent_first(const void *left, const void *right)
{
    const Reason *a = left, *b = right;
    if (a->lengths.count == b->lengths.count)
        return strcmp(a->name, b->name);
    return a->lengths.count > b->lengths.count ? -1 : 1;
}

GArray *list_exits(const KvmLog *log, const Vm *vm)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(NULL, NULL, NULL, reason_free);
    for (guint i = 0; i < vm->vcpus->len; i++) {
        const Vcpu *vcpu = &g_array_index(vm->vcpus, Vcpu, i);
        kvm_log_visit_exits(log, vcpu->thread, collect, &(Collector){by_name, vcpu->number});
    }
    GArray *rows = g_array_new(false, false, sizeof(ExitRow));
    g_autoptr(GList) reasons = g_list_sort(g_hash_table_get_values(by_name), most_frequent_first);
    for (const GList *link = reasons; link; link = link->next) {
        const Reason *reason = link->data;
        add_row(rows, reason->name, ALL_VCPUS, &reason->lengths);
        g_array_append_vals(rows, reason->by_vcpu->data, reason->by_vcpu->len);
    }
    return rows;
}

void add_exit_metrics(Metrics *metrics, const GArray *exits)
{
    for (guint i = 0; i < exits->len; i++) {
        const ExitRow *row = &g_array_index(exits, ExitRow, i);
        const char *owner =
            row->vcpu == ALL_VCPUS ? "" : intern_printf("vcpu%" PRId64 "_", row->vcpu);
        const char *stem = intern_printf("%sexit_%s", owner, row->reason);
        metrics_add(metrics, intern_printf("%s_count", stem), (int64_t)row->count, NULL);
        g_array_index(metrics->list, Metric, metrics->list->len - 1).is_count = true;
        metrics_add(metrics, intern_printf("%s_total", stem), row->total_ns, NULL);
        metrics_add(metrics, intern_printf("%s_p50", stem), row->p50_ns, NULL);
        metrics_add(metrics, intern_printf("%s_p99", stem), row->p99_ns, NULL);
    }
}
