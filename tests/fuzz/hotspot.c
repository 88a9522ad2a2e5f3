/* Any memory, as a JVM's: its tables, and a thread whose registers are the input's last words. */
#include "target.h"

enum { MAX_STEPS = 16 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *state = attach_fuzzed(&hotspot_runtime, data, size);
    if (!state)
        return 0;
    static UserStack native;
    UserFrame *frames = native.frames;
    frames[0] =
        (UserFrame){target_word(&fuzzed_target, size - 24), target_word(&fuzzed_target, size - 16),
                    target_word(&fuzzed_target, size - 8)};
    const StackMemory stack = {0, data, size};
    for (native.count = 1; native.count < MAX_STEPS; native.count++) {
        UserFrame *frame = &frames[native.count - 1];
        if (hotspot_runtime.step(state, &stack, frame, frame == frames, frame + 1) !=
            FOREIGN_STEPPED)
            break;
    }
    name_fuzzed(&hotspot_runtime, state, (ThreadStack){.native = &native});
    hotspot_runtime.detach(state);
    return 0;
}
