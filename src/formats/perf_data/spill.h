/* A temporary file of separately compressed blocks, which can be read back in any order as the
 * one long stream of `perf record -z` cannot. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Spill Spill;

Spill *spill_new(GError **error);
void spill_free(Spill *spill);

/* `offset` and `packed_size` say where the block went. */
bool spill_write(Spill *spill, const void *block, size_t size, uint64_t *offset,
                 uint32_t *packed_size, GError **error);
bool spill_read(Spill *spill, uint64_t offset, uint32_t packed_size, void *block, size_t size,
                GError **error);
