/* Unwinding rules for x86-64 code that was built with none, as musl and BusyBox are. */
#pragma once

#include "symbols/unwind_rule.h"

#include <stdbool.h>

/* Follows the instructions from `code[at]` to a return. `after_call` says that `at` is a return
 * address. The kind is RULE_OFFSETS, RULE_NEVER_RETURNS, or RULE_NONE where the code does not tell.
 */
UnwindRule infer_unwind_rule(const uint8_t *code, size_t size, size_t at, bool after_call);
