/* What a thread's switches said of it over time. Its priority changes at will, and its tid when it
 * calls exec without being its process's first thread. */
#pragma once

#include "model/model.h"

enum { DEFAULT_PRIORITY = 120 }; /* the kernel's number for nice 0 */

typedef struct {
    int32_t tid;
    int32_t priority;
} TaskFact;

typedef struct TaskFacts TaskFacts;

/* Observes `model`. */
TaskFacts *task_facts_new(Model *model);
void task_facts_free(TaskFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskFacts, task_facts_free)

/* As last seen by `time`, else as first seen; if never, its last tid and DEFAULT_PRIORITY. */
TaskFact task_fact_at(const TaskFacts *facts, const Thread *thread, int64_t time);
