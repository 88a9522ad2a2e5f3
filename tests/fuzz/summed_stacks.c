#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_format(&folded_format, data, size);
    fuzz_format(&bcc_format, data, size);
    fuzz_format(&bpftrace_format, data, size);
    return 0;
}
