#include "harness.h"

#include "formats/members.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_format(&(Format){"archive", is_archive, read_trace}, data, size);
    return 0;
}
