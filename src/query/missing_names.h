/* Says why frames have no names or are cut off, where that hides much of what a view shows. */
#pragma once

#include "event/stack.h"
#include "query/blame.h"

typedef struct MissingNames MissingNames;

MissingNames *missing_names_new(const StackTable *stacks);
void missing_names_free(MissingNames *missing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MissingNames, missing_names_free)

/* A stack that is drawn whole, with its share of the graph. */
void missing_names_add_drawn(MissingNames *missing, StackId stack, int64_t weight);
/* Adds a warning, as char *, for each reason that concerns much of the graph. */
void missing_names_warn(const MissingNames *missing, GPtrArray *warnings);

/* Adds a sentence, as char *, for each reason why much of the blame names no code or a caller's. */
void explain_unnamed_code(const Blame *blame, GPtrArray *sentences);
