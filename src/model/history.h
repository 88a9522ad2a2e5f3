/* Every interval of every thread, kept for the analyses that look back: 16 bytes an interval. */
#pragma once

#include "model/model.h"

typedef struct History History;

/* Observes `model`. It can be queried once the model is finished. */
History *history_new(Model *model);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* Gives each interval the site that `revise` returns for it. The model must be finished. */
void history_revise_sites(History *history,
                          WaitSiteId (*revise)(void *data, WaitSiteId site, StackId stack),
                          void *data);

const Model *history_model(const History *history);
uint32_t history_count(const History *history, ThreadId thread);
Interval history_interval(const History *history, ThreadId thread, uint32_t index);
/* The last interval that starts at or before `time`, else 0. The thread must have one. */
uint32_t history_find(const History *history, ThreadId thread, int64_t time);
/* How many intervals start before `time`. It is quickest if the answer is near `guess`. */
uint32_t history_count_before(const History *history, ThreadId thread, int64_t time,
                              uint32_t guess);
Span history_span(const History *history, ThreadId thread, uint32_t index);

/* A task's turn on a CPU. Between turns the CPU was idle, or the trace does not tell. */
typedef struct {
    int64_t start, end;
    ThreadId thread;
    uint32_t index; /* of that thread's running interval */
} Turn;

uint32_t history_turn_count(const History *history, uint32_t cpu);
Turn history_turn(const History *history, uint32_t cpu, uint32_t index);
/* The first turn that ends after `time`; the count if there is none. */
uint32_t history_find_turn(const History *history, uint32_t cpu, int64_t time);

/* Where events were lost. */
typedef struct {
    int64_t start, end;
    uint16_t cpu;
} Gap;

/* Gap, by end. */
const GArray *history_gaps(const History *history);
