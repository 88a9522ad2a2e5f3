/* When each CPU was in an interrupt handler that had cut into a task, where the trace shows both
 * the entry and the exit. A handler that another cuts into has the whole time. */
#pragma once

#include "model/model.h"

typedef struct InterruptLog InterruptLog;

/* Observes `model`. */
InterruptLog *interrupt_log_new(Model *model);
void interrupt_log_free(InterruptLog *log);

/* The handler's interned name, or NULL if there was none. `same` is how long that was so. */
const char *interrupt_at(const InterruptLog *log, uint32_t cpu, int64_t time, Span *same);
