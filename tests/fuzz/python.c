/* Any memory, as a Python's: its version and offsets, a walk of a thread, and BPF's record of one.
 */
#include "target.h"

enum { THREAD_POINTER = 0x7000, NATIVE_FRAMES = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *state = attach_fuzzed(&python_runtime, data, size);
    if (!state)
        return 0;
    static UserStack native = {.count = NATIVE_FRAMES};
    for (uint64_t i = 0; i < NATIVE_FRAMES; i++)
        native.frames[i] = (UserFrame){.pc = i + 1, .sp = (i + 1) * size / NATIVE_FRAMES};
    name_fuzzed(&python_runtime, state,
                (ThreadStack){.native = &native, .thread_pointer = THREAD_POINTER});

    g_autofree PythonStack *record = g_malloc(sizeof *record + size - size / 2);
    *record = (PythonStack){(uint32_t)(size - size / 2), 9 + size % 3, size % 2};
    memcpy(record + 1, data + size / 2, record->size);
    name_fuzzed(&python_runtime, state, (ThreadStack){.native = &native, .python = record});
    python_runtime.detach(state);
    return 0;
}
