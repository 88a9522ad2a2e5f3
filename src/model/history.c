#include "model/history.h"

#include "base/record_set.h"
#include "base/search.h"

/* An interval ends where the next begins, and most of the rest repeats, so it is stored once. */
typedef struct {
    int64_t start;
    ThreadId other;
    uint32_t detail;
} Row;

typedef struct {
    uint64_t source;
    StackId stack, waker_stack;
    uint64_t cpu : 16, state : 4, wake : 4, flags : 8, site : 32;
} Detail;

typedef struct {
    ThreadId thread;
    uint32_t index;
} TurnRow;

/* Grows by half and is appended to inline, where a GArray doubles and costs a call. */
typedef struct {
    void *items;
    uint32_t count, capacity;
    int64_t end; /* of the last row */
} Column;

struct History {
    const Model *model;
    GArray *threads; /* Column of Row */
    GArray *cpus;    /* Column of TurnRow */
    RecordSet details;
    GArray *gaps;
};

static const Column *column_at(const GArray *columns, uint32_t index)
{
    static const Column empty;
    return index < columns->len ? &g_array_index(columns, Column, index) : &empty;
}

/* The column, with room for one more item. */
static inline Column *column_with_room(GArray *columns, uint32_t index, size_t item_size)
{
    if (G_UNLIKELY(index >= columns->len))
        g_array_set_size(columns, index + 1);
    Column *column = &g_array_index(columns, Column, index);
    if (G_UNLIKELY(column->count == column->capacity)) {
        column->capacity += column->capacity / 2 + 4;
        column->items = g_realloc_n(column->items, column->capacity, item_size);
    }
    return column;
}

static void column_clear(void *column)
{
    g_free(((Column *)column)->items);
}

static GArray *columns_new(void)
{
    GArray *columns = g_array_new(false, true, sizeof(Column));
    g_array_set_clear_func(columns, column_clear);
    return columns;
}

static void take_intervals(void *data, const Interval *intervals, size_t count)
{
    History *history = data;
    for (const Interval *interval = intervals; interval < intervals + count; interval++) {
        Detail detail = {(uintptr_t)interval->source,
                         interval->stack,
                         interval->waker_stack,
                         interval->cpu,
                         interval->state,
                         interval->wake,
                         interval->flags,
                         interval->site};
        Column *rows = column_with_room(history->threads, interval->thread, sizeof(Row));
        ((Row *)rows->items)[rows->count] =
            (Row){interval->start, interval->other, record_set_add(&history->details, &detail)};
        rows->end = interval->end;
        if (interval->state == STATE_RUNNING && interval->cpu < MAX_CPUS) {
            Column *turns = column_with_room(history->cpus, interval->cpu, sizeof(TurnRow));
            if (interval->start >= turns->end) {
                ((TurnRow *)turns->items)[turns->count++] =
                    (TurnRow){interval->thread, rows->count};
                turns->end = interval->end;
            }
        }
        rows->count++;
    }
}

static void take_loss(void *data, const ResolvedEvent *loss)
{
    History *history = data;
    g_array_append_val(history->gaps, ((Gap){loss->cpu_last_event, loss->time, loss->event->cpu}));
}

History *history_new(Model *model)
{
    History *history = g_new(History, 1);
    *history = (History){.model = model,
                         .threads = columns_new(),
                         .cpus = columns_new(),
                         .gaps = g_array_new(false, false, sizeof(Gap))};
    record_set_init(&history->details, sizeof(Detail));
    model_observe(model, (Observer){take_intervals, take_loss, EVENT_BIT(EVENT_LOST), history});
    return history;
}

void history_free(History *history)
{
    g_array_unref(history->threads);
    g_array_unref(history->cpus);
    g_array_unref(history->gaps);
    record_set_clear(&history->details);
    g_free(history);
}

void history_revise_sites(History *history,
                          WaitSiteId (*revise)(void *data, WaitSiteId site, StackId stack),
                          void *data)
{
    /* No detail is looked up any more, so each may change in place. */
    for (uint32_t i = 0; i < history->details.count; i++) {
        Detail *detail = (Detail *)record_set_at(&history->details, i);
        detail->site = revise(data, detail->site, detail->stack);
    }
}

const Model *history_model(const History *history)
{
    return history->model;
}

uint32_t history_count(const History *history, ThreadId thread)
{
    return column_at(history->threads, thread)->count;
}

static inline int64_t end_of(const Column *rows, uint32_t index)
{
    return index + 1 < rows->count ? ((const Row *)rows->items)[index + 1].start : rows->end;
}

Interval history_interval(const History *history, ThreadId thread, uint32_t index)
{
    const Column *rows = &g_array_index(history->threads, Column, thread);
    const Row *row = (const Row *)rows->items + index;
    const Detail *detail = record_set_at(&history->details, row->detail);
    return (Interval){.start = row->start,
                      .end = end_of(rows, index),
                      .source = (const char *)(uintptr_t)detail->source,
                      .thread = thread,
                      .other = row->other,
                      .stack = detail->stack,
                      .waker_stack = detail->waker_stack,
                      .site = detail->site,
                      .cpu = detail->cpu,
                      .state = detail->state,
                      .wake = detail->wake,
                      .flags = detail->flags};
}

uint32_t history_find(const History *history, ThreadId thread, int64_t time)
{
    const Column *column = column_at(history->threads, thread);
    const Row *rows = column->items;
    uint32_t low = 0;
    for (uint32_t left = column->count; left > 1; left -= left / 2)
        low += rows[low + left / 2].start <= time ? left / 2 : 0;
    return low;
}

uint32_t history_count_before(const History *history, ThreadId thread, int64_t time, uint32_t guess)
{
    const Column *column = column_at(history->threads, thread);
    const Row *rows = column->items;
    return guess >= column->count
               ? PARTITION_POINT(i, column->count, rows[i].start < time)
               : PARTITION_POINT_NEAR(i, column->count, guess, rows[i].start < time);
}

Span history_span(const History *history, ThreadId thread, uint32_t index)
{
    const Column *rows = &g_array_index(history->threads, Column, thread);
    return (Span){((const Row *)rows->items)[index].start, end_of(rows, index)};
}

uint32_t history_turn_count(const History *history, uint32_t cpu)
{
    return column_at(history->cpus, cpu)->count;
}

Turn history_turn(const History *history, uint32_t cpu, uint32_t index)
{
    TurnRow turn = ((const TurnRow *)g_array_index(history->cpus, Column, cpu).items)[index];
    const Column *rows = &g_array_index(history->threads, Column, turn.thread);
    return (Turn){((const Row *)rows->items)[turn.index].start, end_of(rows, turn.index),
                  turn.thread, turn.index};
}

uint32_t history_find_turn(const History *history, uint32_t cpu, int64_t time)
{
    return PARTITION_POINT(i, history_turn_count(history, cpu),
                           history_turn(history, cpu, i).end <= time);
}

const GArray *history_gaps(const History *history)
{
    return history->gaps;
}
