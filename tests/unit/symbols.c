#include "symbols/symbols.h"

#include "base/intern.h"
#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#define ARM64 "tests/data/stacks/arm64/"
#define TEXT UINT64_C(0xffffffff81000000)
#define MODULES UINT64_C(0xffffffffc0000000)

static const char kallsyms[] = "ffffffff81000000 T _text\r\n"
                               "ffffffff81000100 T schedule\r\n"
                               "ffffffff81000100 T __sched_text_start\r\n"
                               "ffffffff81000200 t do_exit\r\n"
                               "ffffffff81000300 T _etext\r\n"
                               "ffffffffc0001040 t late\t[snd_hda]\r\n"
                               "ffffffffc0001000 t early\t[snd_hda]\r\n";

static Trace *trace;
static Symbols *symbols;
static char *root;

static int set_up(G_GNUC_UNUSED void **state)
{
    root = g_dir_make_tmp(NULL, NULL);
    trace = trace_new();
    symbols = symbols_new(trace, NULL, root, NULL);
    return 0;
}

static const char *under_root(const char *path)
{
    return intern_printf("%s%s", root, path);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    symbols_free(symbols);
    trace_free(trace);
    const char *made[] = {"/tmp/perf-7.map", "/tmp", "/fifo", "/nested", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(made); i++)
        g_remove(under_root(made[i]));
    g_free(root);
    return 0;
}

/* "outer;inner", with "module+offset" for a frame that has no name. */
static const char *spell(StackId stack)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; stack; stack = stack_caller(trace->stacks, stack)) {
        Frame frame = stack_frame(trace->stacks, stack);
        if (frame.inlined)
            continue;
        g_string_prepend(text, text->len ? ";" : "");
        g_string_prepend(text, frame.function ? frame.function
                                              : intern_printf("%s+%jx", frame.module ?: "?",
                                                              (uintmax_t)frame.offset));
    }
    return intern_string(text->str);
}

static const char *in_kernel(uint64_t address)
{
    return spell(symbols_stack(symbols, 1, &(CallChain){&address, .kernel_count = 1}));
}

static const char *in_process(int32_t pid, uint64_t address)
{
    return spell(symbols_stack(symbols, pid, &(CallChain){.user = &address, .user_count = 1}));
}

static void map(int32_t pid, uint64_t start, uint64_t size, const char *path)
{
    symbols_map(symbols, pid, &(Mapping){start, size, 0, path});
}

static void a_return_address_belongs_to_the_call(G_GNUC_UNUSED void **state)
{
    symbols_set_kallsyms(symbols, kallsyms, strlen(kallsyms));
    uint64_t chain[] = {TEXT + 0x200, TEXT + 0x200};
    assert_string_equal(spell(symbols_stack(symbols, 1, &(CallChain){chain, .kernel_count = 2})),
                        "schedule;do_exit");
    assert_null(symbols_kernel_function(symbols, TEXT + 0x300));
    assert_string_equal(in_kernel(MODULES + 0x1041), "late");
}

static void a_table_of_another_boot_is_relocated(G_GNUC_UNUSED void **state)
{
    uint64_t text = TEXT + 0x1200000;
    symbols_set_kallsyms(symbols, kallsyms, strlen(kallsyms));
    symbols_map_kernel(symbols, &(Mapping){text, 0x300, text, "[kernel.kallsyms]_text"});
    symbols_map_kernel(symbols, &(Mapping){MODULES + 0x9000, 0x1000, 0, "/lib/snd-hda.ko.xz"});
    symbols_map_kernel(symbols, &(Mapping){MODULES + 0x1000, 0x1000, 0, "[other]"});
    assert_string_equal(in_kernel(text + 0x110), "schedule");
    assert_string_equal(in_kernel(MODULES + 0x9050), "late");
    assert_string_equal(in_kernel(MODULES + 0x1050), "[other]+50");
}

static void this_kernel_does_not_stand_in_for_another(G_GNUC_UNUSED void **state)
{
    symbols_map_kernel(symbols, &(Mapping){TEXT, 1 << 24, TEXT, "[kernel.kallsyms]_text"});
    symbols_set_build_id(symbols, "[kernel.kallsyms]", (BuildId){20, {1, 2, 3}});
    assert_string_equal(in_kernel(TEXT + 0x100000), "[kernel.kallsyms]+100000");
    assert_non_null(strstr(trace->warnings->pdata[0], "--kallsyms"));
}

static void mappings_follow_mmap_fork_and_exec(G_GNUC_UNUSED void **state)
{
    map(1, 0x1000, 0x3000, "/a");
    assert_string_equal(in_process(1, 0x2010), "/a+1010");
    symbols_fork(symbols, 1, 2);
    map(1, 0x2000, 0x1000, "/b");
    assert_string_equal(in_process(1, 0x1010), "/a+10");
    assert_string_equal(in_process(1, 0x2010), "/b+10");
    assert_string_equal(in_process(1, 0x3010), "/a+2010");
    assert_string_equal(in_process(2, 0x2010), "/a+1010");
    symbols_exec(symbols, 2);
    map(2, 0x8000, 0x1000, "/c");
    assert_string_equal(in_process(2, 0x2010), "?+0");
}

static void a_jit_names_its_own_code(G_GNUC_UNUSED void **state)
{
    g_mkdir(under_root("/tmp"), 0700);
    g_file_set_contents(under_root("/tmp/perf-7.map"),
                        "5000 10 old\nnonsense\n0x5000 0x20 JS:*fib a.js:1\r\n5040 8 last", -1,
                        NULL);
    map(7, 0x5000, 0x1000, "//anon");
    assert_string_equal(in_process(7, 0x501f), "fib");
    assert_string_equal(in_process(7, 0x5020), "[anon]+5020");
    assert_string_equal(in_process(7, 0x5040), "last");
}

static void a_fifo_is_not_opened(G_GNUC_UNUSED void **state)
{
    assert_int_equal(mkfifo(under_root("/fifo"), 0600), 0);
    map(1, 0x1000, 0x1000, "/fifo");
    assert_string_equal(in_process(1, 0x1010), "/fifo+10");
}

static void names_are_demangled(G_GNUC_UNUSED void **state)
{
    assert_string_equal(demangle("_ZNSt6vectorIiSaIiEE9push_backERKi"),
                        "std::vector<int, std::allocator<int> >::push_back");
    assert_string_equal(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
    assert_string_equal(demangle("_RNvCs1234_7mycrate3foo"), "mycrate::foo");
    assert_string_equal(demangle("_Zombie"), "_Zombie");

    /* Each parameter is a pair of the one before, so the whole has 2^30 parts. */
    g_autoptr(GString) bomb = g_string_new("_Z1fI1pIiiE");
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTU"; *digit; digit++)
        g_string_append_printf(bomb, "S0_IS%c_S%c_E", *digit, *digit);
    g_string_append(bomb, "Evv");
    assert_string_equal(demangle(bomb->str), bomb->str);
}

static const char *unwound(int32_t pid, const UserState *state)
{
    uint64_t addresses[MAX_UNWOUND_FRAMES];
    g_autofree UserStack *frames = g_new0(UserStack, 1);
    CallChain chain = {0};
    symbols_unwind(symbols, pid, state, frames);
    call_chain_set_user(&chain, frames, addresses);
    return spell(symbols_stack(symbols, pid, &chain));
}

static void arm64_unwinds_through_signed_addresses(G_GNUC_UNUSED void **unused)
{
    enum { REGISTERS = 33 };
    g_autofree char *program = g_canonicalize_filename(ARM64 "nested", NULL);
    g_autofree char *dump = NULL;
    gsize size;
    assert_int_equal(symlink(program, under_root("/nested")), 0);
    assert_true(g_file_get_contents(ARM64 "state", &dump, &size, NULL));
    uint64_t registers[REGISTERS];
    memcpy(registers, dump, sizeof registers);
    UserState state = {"aarch64", (UINT64_C(1) << REGISTERS) - 1, registers,
                       (uint8_t *)dump + sizeof registers, size - sizeof registers};
    map(1, 0x210000, 0x1000, "/nested");
    assert_string_equal(unwound(1, &state), "_start;outer;with_alloca;leaf");
    state.stack_size = 0;
    assert_string_equal(unwound(1, &state), "[truncated];with_alloca;leaf");
}

static void a_running_process_is_named_from_proc(G_GNUC_UNUSED void **state)
{
    symbols_use_running_kernel(symbols);
    assert_true(symbols_scan_live(symbols, getpid()));
    assert_string_equal(in_process(getpid(), (uintptr_t)tear_down), "tear_down");
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    bool found = !vdso;
    for (uintptr_t at = vdso; !found && at < vdso + 0x2000; at += 16)
        found = strstr(in_process(getpid(), at), "clock_gettime");
    assert_true(found);
}

#ifdef __x86_64__
static const char *own_stack;

static __attribute__((noinline)) void in_handler(G_GNUC_UNUSED int number)
{
    /* In the order of perf's BX, BP, SP, IP and R12 to R15. */
    static const int saved[] = {REG_RBX, REG_RBP, REG_RSP, REG_RIP,
                                REG_R12, REG_R13, REG_R14, REG_R15};
    uint64_t registers[G_N_ELEMENTS(saved)];
    ucontext_t context;
    getcontext(&context);
    for (size_t i = 0; i < G_N_ELEMENTS(saved); i++)
        registers[i] = (uint64_t)context.uc_mcontext.gregs[saved[i]];
    size_t size = (uintptr_t)getauxval(AT_RANDOM) - registers[2]; /* that lies above main() */
    own_stack = unwound(getpid(),
                        &(UserState){"x86_64", 0xf001c2, registers, (uint8_t *)registers[2], size});
}

static void x86_64_unwinds_through_a_signal(G_GNUC_UNUSED void **state)
{
    symbols_scan_live(symbols, getpid());
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = in_handler}, NULL);
    raise(SIGUSR1);
    assert_true(g_pattern_match_simple(
        "_start;*;main;*;x86_64_unwinds_through_a_signal;*;in_handler", own_stack));
}
#endif

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_return_address_belongs_to_the_call),
        TEST(a_table_of_another_boot_is_relocated),
        TEST(this_kernel_does_not_stand_in_for_another),
        TEST(mappings_follow_mmap_fork_and_exec),
        TEST(a_jit_names_its_own_code),
        TEST(a_fifo_is_not_opened),
        TEST(names_are_demangled),
        TEST(arm64_unwinds_through_signed_addresses),
        TEST(a_running_process_is_named_from_proc),
#ifdef __x86_64__
        TEST(x86_64_unwinds_through_a_signal),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
