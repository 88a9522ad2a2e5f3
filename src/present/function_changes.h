/* The output of `diff` for two files of summed stacks. */
#pragma once

#include "query/profile/function_changes.h"

#include <stdio.h>

void write_function_changes_text(FILE *out, const FunctionChanges *changes);
/* `exceeded` is NULL unless a limit was given. */
void write_function_changes_json(FILE *out, const FunctionChanges *changes, const bool *exceeded);
