/* The one table of words and colours for causes. The terminal, the charts and the viewer all use
 * it. */
#pragma once

#include "graph/cause.h"
#include "present/table.h"

typedef struct {
    const char *heading;                  /* all of the kind: "waiting for disks" */
    const char *before_name, *after_name; /* one cause: "waiting for disk " NAME "" */
    const char *unnamed;                  /* one whose name is a label; NULL to give the label */
    const char *remedy;                   /* the subject of "would save" */
    const char *light, *dark;             /* its colour on each background */
    Style style;                          /* and in a terminal */
} Legend;

extern const Legend legend[CAUSE_KIND_COUNT];

/* "waiting for disk vda (254:0)", "waking an idle CPU". Interned. */
const char *cause_in_words(CauseKind kind, const char *name);
