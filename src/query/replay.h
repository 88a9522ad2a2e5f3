/* What a focus would take if some causes were scaled, found by replaying its dependencies. */
#pragma once

#include "query/prediction.h"

/* Time and memory are linear in the history. If no change applies, the result is exactly the
 * focus's elapsed time. The model must be finished. */
Prediction replay_predict(const Model *model, const History *history, const Focus *focus,
                          const Change *changes, size_t count);
