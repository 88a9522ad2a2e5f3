/* What a picture must say of its trace, since it is passed on without the command's warnings. */
#pragma once

#include "model/model.h"

/* Adds sentences, as char *: the part that --from and --to kept, and what the trace lost. */
void add_caveats(GPtrArray *sentences, const Model *model);
