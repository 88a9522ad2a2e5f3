/* jit MODE: a JIT compiler in small. It runs generated code for a while, and names it in a perf map
 * as MODE says: "plain", "reuse", "fork", "late" (only as it ends), "none", "link" (to argv[2]), or
 * "linger" (among many other functions; then it waits for the end of its input). */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __x86_64__
/* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
static const unsigned char loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const unsigned loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

static char path[64];

static void name(const char *code, size_t size, const char *function)
{
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, size, function);
    fclose(map);
}

static void name_many(const char *code)
{
    FILE *map = fopen(path, "a");
    for (long i = 0; i < 30000; i++)
        fprintf(map, "%lx 1 JS:*function%ld /srv/app/index.js:1:1\n", (unsigned long)code + i, i);
    fclose(map);
}

static void run(char *code)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 4;)
        ((void (*)(long))code)(1000000);
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "plain";
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, loop, sizeof loop);
    __builtin___clear_cache(code, code + sizeof loop);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    fflush(stdout);
    if (strcmp(mode, "link") == 0 && symlink(arguments[2], path) != 0)
        return 1;
    if (strcmp(mode, "reuse") == 0) {
        name(code, 256, "stale_big");
        name(code + 4, 8, "stale_small");
    }
    if (strcmp(mode, "linger") == 0)
        name_many(code + 4096);
    if (strcmp(mode, "late") != 0 && strcmp(mode, "none") != 0)
        name(code, sizeof loop, "jitted_loop");
    if (strcmp(mode, "fork") == 0 && fork() != 0)
        return wait(NULL) < 0;
    run(code);
    if (strcmp(mode, "late") == 0)
        name(code, sizeof loop, "jitted_loop");
    if (strcmp(mode, "linger") == 0 && getchar() == EOF)
        unlink(path);
    return 0;
}
