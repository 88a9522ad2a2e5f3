/* What the user means by --what-if CAUSE=FACTOR. */
#pragma once

#include "base/error.h"
#include "query/blame.h"
#include "query/change.h"
#include "query/focus.h"

/* Checks the form of CAUSE=FACTOR, which needs no trace. */
bool what_if_check(const char *text, GError **error);
/* Adds a Change for each; there may be none. An unknown name is an error that lists the near ones.
 */
bool what_if_resolve(char *const *what_ifs, const Blame *blame, const Focus *focus, GArray *changes,
                     GError **error);
