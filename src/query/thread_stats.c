#include "query/thread_stats.h"

struct ThreadStats {
    const Model *model;
    GArray *latencies; /* Histogram, by thread */
};

/* The first STATE_COUNT are the states. */
enum {
    SORT_IOWAIT = STATE_COUNT,
    SORT_LATENCY,
    SORT_P50,
    SORT_P99,
    SORT_MAX,
    SORT_SWITCHES,
    SORT_TID,
    SORT_PID,
    SORT_START,
    SORT_NAME,
};

const char *const thread_sort_keys[] = {
    "running", "runnable", "preempted", "sleep", "blocked", "unknown", "iowait", "latency", "p50",
    "p99",     "max",      "switches",  "tid",   "pid",     "start",   "name",   NULL};

static void take_intervals(void *data, const Interval *intervals, size_t count)
{
    GArray *latencies = ((ThreadStats *)data)->latencies;
    for (const Interval *interval = intervals; interval < intervals + count; interval++) {
        if (interval->state != STATE_RUNNABLE ||
            (interval->flags & (INTERVAL_OPEN_END | INTERVAL_CUT)))
            continue;
        if (interval->thread >= latencies->len)
            g_array_set_size(latencies, interval->thread + 1);
        histogram_add(&g_array_index(latencies, Histogram, interval->thread),
                      interval->end - interval->start);
    }
}

static void clear_histogram(void *histogram)
{
    histogram_clear(histogram);
}

ThreadStats *thread_stats_new(Model *model)
{
    ThreadStats *stats = g_new(ThreadStats, 1);
    *stats = (ThreadStats){model, g_array_new(false, true, sizeof(Histogram))};
    g_array_set_clear_func(stats->latencies, clear_histogram);
    model_observe(model, (Observer){.intervals = take_intervals, .data = stats});
    return stats;
}

void thread_stats_free(ThreadStats *stats)
{
    g_array_unref(stats->latencies);
    g_free(stats);
}

/* Smaller sorts first. */
static int64_t rank(const ThreadRow *row, int key)
{
    const Thread *thread = row->thread;
    switch (key) {
    case SORT_IOWAIT:
        return -thread->iowait_ns;
    case SORT_P50:
        return -row->latency_p50;
    case SORT_P99:
        return -row->latency_p99;
    case SORT_LATENCY:
    case SORT_MAX:
        return -row->latency_max;
    case SORT_SWITCHES:
        return -(int64_t)thread->switch_ins;
    case SORT_TID:
        return thread->tid;
    case SORT_PID:
        return thread->pid == NO_TID ? INT32_MAX : thread->pid;
    case SORT_START:
        return thread->start;
    default:
        return -thread->ns[key];
    }
}

static int compare_rows(const void *a, const void *b, void *data)
{
    const ThreadRow *left = a;
    const ThreadRow *right = b;
    int key = GPOINTER_TO_INT(data);
    int order = key == SORT_NAME
                    ? strcmp(left->thread->name, right->thread->name)
                    : (rank(left, key) > rank(right, key)) - (rank(left, key) < rank(right, key));
    return order ? order : left->thread->tid - right->thread->tid;
}

GArray *thread_stats_rows(const ThreadStats *stats, const char *sort)
{
    static const Histogram empty;
    GArray *rows = g_array_new(false, false, sizeof(ThreadRow));
    for (ThreadId id = 0; id < model_thread_count(stats->model); id++) {
        const Thread *thread = model_thread(stats->model, id);
        const Histogram *latency =
            id < stats->latencies->len ? &g_array_index(stats->latencies, Histogram, id) : &empty;
        ThreadRow row = {thread, latency->count, histogram_quantile(latency, 0.5),
                         histogram_quantile(latency, 0.99), latency->max};
        if (thread->observed)
            g_array_append_val(rows, row);
    }
    int key = 0;
    while (strcmp(thread_sort_keys[key], sort) != 0)
        key++;
    g_array_sort_with_data(rows, compare_rows, GINT_TO_POINTER(key));
    return rows;
}
