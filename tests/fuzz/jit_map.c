/* Any text, as a perf map that is read in two parts. A last line must win over all of it. */
#include "harness.h"

#include "symbols/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char last[] = "\n40 20 last\n";
    const char *text = (const char *)data;
    JitMap *map = jit_map_new("/proc/self/fdinfo", 1);
    size_t taken = jit_map_add_lines(map, text, size / 2);
    jit_map_add_lines(map, text + taken, size - taken);
    jit_map_add_lines(map, last, strlen(last));
    for (uint64_t address = 0; address < 256; address += 4) {
        const char *name = jit_map_frame(map, address).function;
        g_assert(address < 0x40 || address >= 0x60 || g_strcmp0(name, "last") == 0);
    }
    jit_map_free(map);
    return 0;
}
