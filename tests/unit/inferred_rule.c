/* The truth is the rules that the compiler wrote for the same code. */
#include "symbols/inferred_rule.h"

#include "symbols/elf_file.h"
#include "symbols/mapped_elf.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { FRAME_POINTER = 6, STACK_POINTER = 7, CALL = 0xe8, CALL_SIZE = 5, EVERY = 3 };

typedef struct {
    unsigned asked, answered, wrong;
} Score;

/* A rule may use either pointer where both are known, and need not restore what is unchanged. */
static void compare(const UnwindRule *truth, const UnwindRule *inferred, Score *score)
{
    if (truth->kind != RULE_OFFSETS || truth->cfa_register != STACK_POINTER)
        return;
    score->asked++;
    if (inferred->kind != RULE_OFFSETS)
        return;
    int slot = unwind_rule_slot(inferred, FRAME_POINTER);
    score->answered++;
    score->wrong += inferred->cfa_register != STACK_POINTER ||
                    inferred->cfa_offset != truth->cfa_offset ||
                    (slot && slot != unwind_rule_slot(truth, FRAME_POINTER));
}

/* What follows a call of these is other code, or none. */
static bool never_returns(const void *function)
{
    Dl_info symbol;
    return dladdr(function, &symbol) && symbol.dli_sname &&
           g_regex_match_simple("_fail$|^abort$|_fatal$|^_Unwind_Resume$", symbol.dli_sname, 0, 0);
}

static Score score_returns_in(const Dl_info *library)
{
    const char *path = library->dli_fname;
    ElfFile *file = elf_file_open(path);
    DebugBudget budget = {0};
    elf_file_set_origin(file, "", path, &budget);
    GElf_Shdr text;
    const uint8_t *code =
        elf_rawdata(elf_section_named(elf_file_elf(file), ".text", &text), NULL)->d_buf;
    Score score = {0};
    /* Few other bytes than a call's are followed by a distance that leads into the code. */
    for (size_t end = CALL_SIZE, calls = 0; end < text.sh_size; end++) {
        int32_t distance;
        memcpy(&distance, code + end - sizeof distance, sizeof distance);
        if (code[end - CALL_SIZE] != CALL || end + (size_t)distance >= text.sh_size ||
            abs(distance) < 1 << 16 || calls++ % EVERY ||
            never_returns((char *)library->dli_fbase + text.sh_addr + end + distance))
            continue;
        UnwindRule inferred = infer_unwind_rule(code, text.sh_size, end, true);
        compare(elf_file_unwind_rule(file, text.sh_offset + end - 1), &inferred, &score);
    }
    elf_file_free(file);
    return score;
}

static void skip_without_zydis(void)
{
    if (infer_unwind_rule((const uint8_t *)"\xc3", 1, 0, false).kind == RULE_NONE)
        skip();
}

static void rules_agree_with_the_compilers(G_GNUC_UNUSED void **state)
{
#ifndef __x86_64__
    skip();
#endif
    skip_without_zydis();
    Dl_info libc;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    Score score = score_returns_in(&libc);
    print_message("%u calls, %u answered, %u wrongly\n", score.asked, score.answered, score.wrong);
    assert_true(score.answered > score.asked * 3 / 4);
    assert_true(score.wrong < score.answered / 50);
}

static void the_function_after_a_call_that_never_returns_is_not_followed(G_GNUC_UNUSED void **state)
{
    skip_without_zydis();
    /* Just after a call: push rbx; call; pop rbx; ret. */
    static const uint8_t next_function[] = {0x53, 0xe8, 0, 0, 0, 0, 0x5b, 0xc3};
    assert_int_equal(infer_unwind_rule(next_function, sizeof next_function, 0, true).kind,
                     RULE_NEVER_RETURNS);
    assert_int_equal(infer_unwind_rule(next_function, sizeof next_function, 6, true).cfa_offset,
                     16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_agree_with_the_compilers),
        cmocka_unit_test(the_function_after_a_call_that_never_returns_is_not_followed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
