/* The ordered stage of reading ftrace text: all that needs to know what came in earlier chunks. */
#pragma once

#include "formats/ftrace/decode.h"

typedef struct FtraceOrder FtraceOrder;

FtraceOrder *ftrace_order_new(Trace *trace, EventSink sink, bool stacks);
void ftrace_order_free(FtraceOrder *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FtraceOrder, ftrace_order_free)

void ftrace_order_take(void *data, Batch *batch);
/* Passes on the events that were held back for their stacks. Fails if the text is of more than one
 * machine. */
bool ftrace_order_finish(FtraceOrder *order, GError **error);
