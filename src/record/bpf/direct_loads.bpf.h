/* Where DIRECT_LOADS is 1, BPF_CORE_READ loads the kernel's memory without calling a helper, and
 * gives the same 0 for a bad address. That needs Linux 6.2, and some older kernels refuse even an
 * unreachable use, so the programs are compiled both ways. */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#if DIRECT_LOADS

/* The verifier replaces the call with a move. */
extern void *bpf_rdonly_cast(const void *pointer, __u32 type) __ksym;

/* Any type that begins with a 64-bit number would do: what is loaded stays a number. */
struct timespec64 {
    __s64 tv_sec;
};

static __always_inline long read_kernel(void *to, __u32 size, const void *from)
{
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return bpf_probe_read_kernel(to, size, from);
    const volatile void *word = bpf_rdonly_cast(from, bpf_core_type_id_kernel(struct timespec64));
    __u64 value = size == 1   ? *(const volatile __u8 *)word
                  : size == 2 ? *(const volatile __u16 *)word
                  : size == 4 ? *(const volatile __u32 *)word
                              : *(const volatile __u64 *)word;
    __builtin_memcpy(to, &value, size);
    return 0;
}

static __always_inline void read_kernel_words(__u64 *to, const __u64 *from, int count)
{
#pragma unroll
    for (int i = 0; i < count; i++)
        read_kernel(&to[i], sizeof *to, &from[i]);
}

#undef bpf_core_read
#define bpf_core_read(to, size, from) read_kernel(to, size, __builtin_preserve_access_index(from))

#else

#define read_kernel bpf_probe_read_kernel
#define read_kernel_words(to, from, count) bpf_probe_read_kernel(to, (count) * sizeof(__u64), from)

#endif
