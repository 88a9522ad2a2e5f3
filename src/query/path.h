/* The path of causes of a program: docs/blame.md has the method. */
#pragma once

#include "query/diagnosis.h"

/* Linear in the history, with no recursion. `visitor` may be NULL. */
Diagnosis *path_diagnose(const Model *model, const History *history, const Focus *focus,
                         const PathVisitor *visitor);
