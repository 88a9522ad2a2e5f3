/* The input is a program, and also the stack that is unwound through it. */
#include "harness.h"
#include "symbols/symbols.h"

#include <sys/mman.h>
#include <unistd.h>

enum { BASE = 0x400000, PLACES = 256, REGISTERS = 33 };

static void unwind_from(Symbols *symbols, const char *arch, uint64_t pc, const uint8_t *data,
                        size_t size)
{
    static UserStack stack;
    uint64_t registers[REGISTERS];
    uint64_t addresses[MAX_UNWOUND_FRAMES];
    for (size_t i = 0; i < REGISTERS; i++)
        registers[i] = pc;
    UserState state = {arch, (UINT64_C(1) << REGISTERS) - 1, registers, data, size};
    CallChain chain = {0};
    stack.count = 0;
    symbols_unwind(symbols, 1, &state, &stack);
    call_chain_set_user(&chain, &stack, addresses);
    symbols_stack(symbols, 1, &chain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("program", 0);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(Trace) trace = trace_new();
    g_autoptr(Symbols) symbols = symbols_new(trace, NULL, NULL, NULL);
    symbols_map(symbols, 1, &(Mapping){BASE, size, 0, path});
    for (uint64_t offset = 0; offset < size; offset += size / PLACES + 1) {
        unwind_from(symbols, offset % 2 ? "x86_64" : "aarch64", BASE + offset, data, size);
        symbols_variable(symbols, 1, BASE + size + offset);
    }
    close(fd);
    return 0;
}
