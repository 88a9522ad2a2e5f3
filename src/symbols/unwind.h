/* Walks a copy of a thread's stack by the DWARF rules that libdw finds in the mapped files. */
#pragma once

#include "symbols/address_space.h"

/* As symbols_unwind(). The regions' owners are Binaries, or NULL for anonymous memory. `space` may
 * be NULL. */
uint32_t unwind(const AddressSpace *space, const UserState *state,
                uint64_t addresses[MAX_UNWOUND_FRAMES]);
bool unwind_supports(const char *arch);
