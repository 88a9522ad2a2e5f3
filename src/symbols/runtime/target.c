#include "symbols/runtime/target.h"

#include <sys/uio.h>

enum { SMALLEST_PAGE = 4096 };

static bool read_process(const Target *target, void *to, size_t size, uint64_t from)
{
    struct iovec here = {to, size};
    struct iovec there = {(void *)from, size};
    return process_vm_readv(target->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

Target target_of_process(int32_t pid)
{
    return (Target){pid, read_process};
}

uint64_t target_number(const Target *target, uint64_t address, size_t size)
{
    uint64_t number = 0; /* the recorder runs only on little-endian machines */
    return target->read(target, &number, MIN(size, sizeof number), address) ? number : 0;
}

void target_string(const Target *target, uint64_t address, char *text, size_t size)
{
    size_t length = 0;
    while (length + 1 < size && !memchr(text, '\0', length)) { /* any page may be the last */
        uint64_t from = address + length;
        size_t part = MIN(size - 1 - length, SMALLEST_PAGE - from % SMALLEST_PAGE);
        if (!target->read(target, text + length, part, from))
            break;
        length += part;
    }
    text[length] = '\0';
}
