/* What no real runtime shows on demand. tests/test_runtimes.py has the rest. */
#include "symbols/jit_map.h"
#include "symbols/runtime/python_layout.h"
#include "symbols/runtime/runtime.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

static JitMap *map_of(const char *text)
{
    JitMap *map = jit_map_new("/proc/self/fdinfo", 1);
    jit_map_add_lines(map, text, strlen(text));
    return map;
}

static void a_newer_line_takes_only_its_own_addresses(G_GNUC_UNUSED void **state)
{
    JitMap *map = map_of("100 100 big\n140 10 inside\n1f0 20 across\n0 110 before\n180 0 empty\n");
    const struct {
        uint64_t address;
        const char *name;
    } expected[] = {{0x10f, "before"}, {0x110, "big"}, {0x140, "inside"},
                    {0x150, "big"},    {0x180, "big"}, {0x1f0, "across"}};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_string_equal(jit_map_frame(map, expected[i].address).function, expected[i].name);
    assert_null(jit_map_frame(map, 0x210).function);
    jit_map_free(map);
}

static void a_child_has_its_own_names_before_its_parents(G_GNUC_UNUSED void **state)
{
    JitMap *parent = map_of("10 10 kept\n20 10 replaced\n");
    JitMap *child = map_of("20 10 own\n");
    jit_map_inherit(child, parent);
    jit_map_free(parent);
    assert_string_equal(jit_map_frame(child, 0x10).function, "kept");
    assert_string_equal(jit_map_frame(child, 0x20).function, "own");
    jit_map_free(child);
}

static void a_live_map_is_bounded_and_never_stale(G_GNUC_UNUSED void **state)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w");
    fputs("10 10 first\n", file);
    fflush(file);
    JitMap *map = jit_map_new_live(getpid());
    jit_map_evict(map);
    assert_int_equal(jit_map_bytes(map), 0);
    assert_string_equal(jit_map_frame(map, 0x10).function, "first");

    fputs("10 10 second\n", file);
    fseek(file, 2L << 30, SEEK_CUR);
    fputs("\n20 10 last\n", file);
    fclose(file);
    unlink(path);
    jit_map_close_if_deleted(map);
    assert_null(jit_map_frame(map, 0x10).function);
    assert_string_equal(jit_map_frame(map, 0x20).function, "last");
    jit_map_free(map);
}

static void v8s_names_are_taken_apart(G_GNUC_UNUSED void **state)
{
    JitMap *map = map_of("1 1 JS:*get size /my app/a.js:7:3\n2 1 JS:~ file:///srv/b.mjs:9:1\n"
                         "3 1 Builtin:ArrayMap\n");
    Frame getter = jit_map_frame(map, 1);
    assert_string_equal(getter.function, "get size");
    assert_string_equal(getter.file, "/my app/a.js");
    assert_int_equal(getter.line, 7);
    assert_string_equal(jit_map_frame(map, 2).function, "(anonymous b.mjs:9)");
    assert_string_equal(jit_map_frame(map, 2).file, "/srv/b.mjs");
    assert_string_equal(jit_map_frame(map, 3).function, "Builtin:ArrayMap");
    jit_map_free(map);
}

static void a_late_name_needs_agreement(G_GNUC_UNUSED void **state)
{
    StackTable *table = stack_table_new();
    StackId stack = stack_push(table, 0, &(Frame){.module = ANONYMOUS_MODULE, .offset = 0x40});
    stack_name_late(table, &(LateName){0x40, {"one"}});
    assert_string_equal(stack_frame(table, stack).function, "one");
    stack_name_late(table, &(LateName){0x40, {"another"}});
    assert_null(stack_frame(table, stack).function);
    stack_table_free(table);
}

static uint64_t every_word;

static bool read_repeated(G_GNUC_UNUSED const Target *target, void *to, size_t size,
                          G_GNUC_UNUSED uint64_t from)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = (uint8_t)(every_word >> i % 8 * 8);
    return true;
}

static uint64_t find_anything(G_GNUC_UNUSED const Exports *exports, const char *name)
{
    return strcmp(name, "_Py_ForgetReference") == 0 ? 0 : 0x1000;
}

static const Target repeated = {1, read_repeated};
static const Exports anything = {"/runtime", find_anything};

static void unknown_pythons_are_refused(G_GNUC_UNUSED void **state)
{
    const struct {
        uint32_t version;
        const char *reason;
    } cases[] = {{0x036300f0, "Python 3.99"}, {0x030c00b1, "beta"}, {0x030d00f0, "unknown layout"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        every_word = cases[i].version;
        g_autoptr(GError) error = NULL;
        assert_null(python_runtime.attach(&repeated, &anything, &error));
        assert_non_null(strstr(error->message, cases[i].reason));
    }
}

/* Every pointer leads to itself, and to something that passes for a thread, a frame and code. */
static void endless_python_frames_are_cut(G_GNUC_UNUSED void **state)
{
    every_word = 0x030b00f0;
    void *python = python_runtime.attach(&repeated, &anything, NULL);
    every_word = 0x1000;
    g_autoptr(Trace) trace = trace_new();
    g_autoptr(Symbols) symbols = symbols_new(trace, NULL, NULL, NULL);
    static const UserStack native;
    StackId stack = python_runtime.name(
        python, &(ThreadStack){trace, symbols, 1, &native, .thread_pointer = every_word});
    unsigned depth = 0;
    for (; stack_caller(trace->stacks, stack); stack = stack_caller(trace->stacks, stack), depth++)
        assert_null(stack_frame(trace->stacks, stack).function);
    assert_string_equal(stack_frame(trace->stacks, stack).function, CUT_FRAME);
    assert_int_equal(depth, PYTHON_MAX_FRAMES);
    python_runtime.detach(python);
}

static void an_unknown_jvm_is_left_to_frame_pointers(G_GNUC_UNUSED void **state)
{
    every_word = 0x1000;
    void *jvm = hotspot_runtime.attach(&repeated, &anything, NULL);
    UserFrame caller;
    assert_int_equal(hotspot_runtime.step(jvm, &(StackMemory){0}, &(UserFrame){1}, true, &caller),
                     FOREIGN_UNKNOWN);
    g_autoptr(Trace) trace = trace_new();
    static const UserStack native;
    hotspot_runtime.name(jvm, &(ThreadStack){trace, .native = &native});
    assert_non_null(strstr(trace->warnings->pdata[0], "no Java frames for /runtime: its tables"));
    hotspot_runtime.detach(jvm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newer_line_takes_only_its_own_addresses),
        cmocka_unit_test(a_child_has_its_own_names_before_its_parents),
        cmocka_unit_test(a_live_map_is_bounded_and_never_stale),
        cmocka_unit_test(v8s_names_are_taken_apart),
        cmocka_unit_test(a_late_name_needs_agreement),
        cmocka_unit_test(unknown_pythons_are_refused),
        cmocka_unit_test(endless_python_frames_are_cut),
        cmocka_unit_test(an_unknown_jvm_is_left_to_frame_pointers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
