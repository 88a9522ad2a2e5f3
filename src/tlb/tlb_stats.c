#include "tlb/tlb_stats.h"

#include "base/intern.h"
#include "event/tlb.h"

static void free_vcpu(void *data)
{
    TlbVcpu *vcpu = data;
    for (int i = 0; vcpu && i < TLB_SERIES_COUNT; i++) {
        histogram_clear(&vcpu->running.series[i]);
        histogram_clear(&vcpu->startup.series[i]);
    }
    g_free(vcpu);
}

TlbStats *tlb_stats_new(void)
{
    TlbStats *stats = g_new0(TlbStats, 1);
    stats->vcpus = g_ptr_array_new_with_free_func(free_vcpu);
    return stats;
}

void tlb_stats_free(TlbStats *stats)
{
    g_ptr_array_unref(stats->vcpus);
    g_free(stats);
}

static TlbVcpu *vcpu_of(TlbStats *stats, int32_t index)
{
    if ((guint)index >= stats->vcpus->len)
        g_ptr_array_set_size(stats->vcpus, index + 1);
    if (!stats->vcpus->pdata[index]) {
        TlbVcpu *vcpu = g_new0(TlbVcpu, 1);
        vcpu->index = index;
        stats->vcpus->pdata[index] = vcpu;
    }
    return stats->vcpus->pdata[index];
}

void tlb_stats_add(TlbStats *stats, const Event *event)
{
    const TlbFlush *flush = &event->tlb;
    if (flush->vcpu < 0 || flush->vcpu >= MAX_VCPUS || flush->kind >= TLB_KIND_COUNT ||
        flush->started < 0)
        return;
    TlbVcpu *vcpu = vcpu_of(stats, flush->vcpu);
    TlbTally *tally = flush->startup ? &vcpu->startup : &vcpu->running;
    stats->flushes++;
    /* QEMU counts the low 16 even where it has more modes. */
    stats->whole_modes += flush->shape == 0 ? __builtin_popcount(flush->mmu_mask & UINT16_MAX) : 0;
    histogram_add(&tally->series[TLB_WORK], event->time - flush->started);
    if (flush->requested < 0) {
        tally->unmatched++;
        stats->unmatched++;
        return;
    }
    int64_t wait = flush->started - flush->requested;
    histogram_add(&tally->series[flush->kind], wait);
    if (flush->kind == TLB_SYNCED_ORIGIN || flush->kind == TLB_SYNCED_REMOTE)
        histogram_add(&tally->series[TLB_SYNCED], wait);
}

int64_t tlb_figure(const Histogram *series, TlbFigure figure)
{
    switch (figure) {
    case FIGURE_AVERAGE:
        return series->count ? series->sum / (int64_t)series->count : 0;
    case FIGURE_MEDIAN:
        return histogram_quantile(series, 0.5);
    case FIGURE_P99:
        return histogram_quantile(series, 0.99);
    default:
        return series->max;
    }
}

static int64_t number_fact(const Trace *trace, const char *name)
{
    const char *text = g_hash_table_lookup(trace->facts, intern_string(name));
    gint64 number;
    return text && g_ascii_string_to_signed(text, 10, 0, MAX_TIME / 2, &number, NULL) ? number : -1;
}

TlbProbing tlb_probing(const Trace *trace)
{
    return (TlbProbing){
        .points = g_hash_table_lookup(trace->facts, intern_string(FACT_TLB_PROBE_POINTS)),
        .cost = number_fact(trace, FACT_TLB_PROBE_COST),
        .pending = number_fact(trace, FACT_TLB_PENDING),
        .lost = number_fact(trace, FACT_TLB_LOST),
    };
}

int64_t tlb_trust_limit(const TlbProbing *probing)
{
    return 2 * MAX(probing->cost, 0);
}
