#include "record/tlb/probe_calibration.h"

#include "base/histogram.h"
#include "base/units.h"

#include <link.h>
#include <time.h>

enum { CALLS = 1000 };

void empty_with_push(uintptr_t cpu_state);
void empty_with_move(uintptr_t cpu_state);
/* Global, since link-time optimization may put their callers in another object. */
__asm__(".pushsection .text\n"
        ".globl empty_with_push, empty_with_move\n"
        "empty_with_push: push %rbx; pop %rbx; ret\n"
        "empty_with_move: mov %rdi, %rax; ret\n"
        ".popsection");

static int find_file_offset(struct dl_phdr_info *program, size_t size, void *data)
{
    (void)size;
    EmptyFunction *empty = data;
    uint64_t address = (uintptr_t)empty->call - program->dlpi_addr;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            empty->file_offset = address - segment->p_vaddr + segment->p_offset;
    }
    return true; /* the executable comes first */
}

EmptyFunction empty_function(bool starts_with_push)
{
    EmptyFunction empty = {starts_with_push ? empty_with_push : empty_with_move};
    dl_iterate_phdr(find_file_offset, &empty);
    return empty;
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t median_call_time(EmptyFunction empty, uint32_t cpu_index_offset)
{
    int32_t cpu_index = 0;
    Histogram times = {0};
    for (int i = 0; i < CALLS; i++) {
        int64_t start = now();
        empty.call((uintptr_t)&cpu_index - cpu_index_offset);
        histogram_add(&times, now() - start);
    }
    int64_t median = histogram_quantile(&times, 0.5);
    histogram_clear(&times);
    return median;
}
