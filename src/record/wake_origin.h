/* Names what a wake-up was made in. */
#pragma once

#include "record/host.h"
#include "record/resolver.h"

/* Sets event->wake.cause and .source. `event` has the waker's own stack, if that was taken. */
void name_wake_origin(Event *event, const RawEvent *raw, const StackTable *stacks, Host *host,
                      Resolver *resolver);
