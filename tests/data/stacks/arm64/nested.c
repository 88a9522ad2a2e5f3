/* Writes its registers and stack, as perf would sample them, from three calls deep. The files
 * beside this one were made with:
 *   clang --target=aarch64-linux-gnu -O1 -fomit-frame-pointer -mbranch-protection=pac-ret \
 *       -nostdlib -static -fuse-ld=lld nested.c -o nested
 *   env -i qemu-aarch64 -cpu max nested >state */
#define KEPT __attribute__((noinline, disable_tail_calls))

static unsigned long registers[33];

static inline __attribute__((always_inline)) void call_kernel(long number, long a, long b, long c)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
}

KEPT void leaf(void)
{
    __asm__ volatile("stp x29, x30, [%0, #232]\n mov x9, sp\n adr x10, .\n stp x9, x10, [%0, #248]"
                     :
                     : "r"(registers)
                     : "x9", "x10", "memory");
    call_kernel(64, 1, (long)registers, sizeof registers);
    call_kernel(64, 1, (long)registers[31], 512);
}

KEPT void with_alloca(int size)
{
    volatile char *room = __builtin_alloca(size);
    room[0] = 1;
    leaf();
}

KEPT void outer(void)
{
    volatile int size = 40;
    with_alloca(size);
}

KEPT void _start(void)
{
    __asm__(".cfi_undefined x30");
    outer();
    call_kernel(93, 0, 0, 0);
}
