/* Names the cause of a wait that no thread ended. */
#pragma once

#include "analysis/diagnosis.h"

typedef struct {
    CauseKind kind;
    const char *name; /* interned */
} CauseName;

/* For a sleep, blocked or unknown interval whose `wake` is not WAKE_THREAD. A disk is named as in
 * Interval.source, a timer by the thread that slept on it, and an unknown by why it is unknown. */
CauseName wait_cause(const Model *model, const Interval *wait);
