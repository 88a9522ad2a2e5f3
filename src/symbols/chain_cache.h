/* Remembers the stacks of recent call chains, in bounded memory. */
#pragma once

#include "symbols/symbols.h"

typedef struct ChainCache ChainCache;

ChainCache *chain_cache_new(void);
void chain_cache_free(ChainCache *cache);

/* Where the chain's stack is kept; that holds 0 if the chain is new, for the caller to fill in
 * before the next call. `layout` stands for the mappings under which it was taken. */
StackId *chain_cache_slot(ChainCache *cache, uint64_t layout, const CallChain *chain);
