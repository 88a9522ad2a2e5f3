/* What a focus would take if some causes were scaled. */
#pragma once

#include "query/diagnosis.h"

/* CAUSE=FACTOR: a kind, a name, or both. */
typedef struct {
    CauseKind kind;   /* CAUSE_KIND_COUNT for any */
    const char *name; /* interned; NULL for any */
    double factor;
} Change;

typedef struct {
    int64_t elapsed;
    int64_t low, high; /* the range that the trace leaves open, which includes `elapsed` */
} Prediction;

/* The product of the factors that apply to a cause; 1 if none does. */
static inline double change_factor(const Change *changes, size_t count, CauseKind kind,
                                   const char *name)
{
    double factor = 1;
    for (size_t i = 0; i < count; i++) {
        if ((changes[i].kind == CAUSE_KIND_COUNT || changes[i].kind == kind) &&
            (!changes[i].name || changes[i].name == name))
            factor *= changes[i].factor;
    }
    return factor;
}
