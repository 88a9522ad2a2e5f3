/* Walks a copy of a thread's stack. */
#pragma once

#include "symbols/address_space.h"

/* As symbols_unwind(). The regions' owners are Binaries, or NULL for anonymous memory. `space` may
 * be NULL. */
void unwind(const AddressSpace *space, const UserState *state, UserStack *stack);
bool unwind_supports(const char *arch);
