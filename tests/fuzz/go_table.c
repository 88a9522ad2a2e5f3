/* Any bytes, as a Go program's data at address 0x1000, whose code is at 0. */
#include "harness.h"

#include "symbols/runtime/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    GoTable *table = go_table_new(&(GoSegment){0x1000, data, size}, 1);
    for (uint64_t address = 0; table && address < 256; address += 5) {
        Frame frames[GO_MAX_INLINED];
        size_t count = go_table_frames(table, address, frames);
        g_assert(count == 0 || (frames[count - 1].function && !frames[count - 1].inlined));
        go_table_frame_size(table, address);
    }
    go_table_free(table);
    return 0;
}
