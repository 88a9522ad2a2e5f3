#include "symbols/jit_code.h"

#include "base/intern.h"

enum { MAX_UNNAMED = 1 << 14, RETRY_MICROSECONDS = 1000000 };

void jit_code_open_map(JitCode *code)
{
    if (code->map || (!code->live && !code->root))
        return;
    code->map = code->live ? jit_map_new_live(code->pid) : jit_map_new(code->root, code->pid);
    if (code->parents_map)
        jit_map_inherit(code->map, code->parents_map);
}

void jit_code_note_file(JitCode *code, const char *path)
{
    if (!code->compiler)
        code->compiler = jit_compiler_in(path);
}

void jit_code_inherit(JitCode *child, const JitCode *parent)
{
    child->live = parent->live;
    child->compiler = parent->compiler;
    child->parents_map = jit_map_ref(parent->map ? parent->map : parent->parents_map);
}

static const char *why_missing(JitCode *code)
{
    const char *fault = code->map ? jit_map_fault(code->map) : "is on another machine";
    if (code->why_missing && fault == code->explained_fault)
        return code->why_missing;
    const JitCompiler *compiler = code->compiler;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "its perf map %s", fault ? fault : "leaves it out");
    if (fault && compiler)
        g_string_append_printf(text, "; run %s with %s to get one", compiler->name,
                               compiler->option);
    if (fault && !code->live)
        g_string_append(text, "; if it ran elsewhere or in a container, copy the map to "
                              "DIR/tmp/perf-PID.map, with the trace's pid, and give --symfs DIR");
    code->explained_fault = fault;
    return code->why_missing = intern_string(text->str);
}

static gboolean name_late(void *key, G_GNUC_UNUSED void *value, void *data)
{
    const JitCode *code = data;
    uint64_t address = GPOINTER_TO_SIZE(key) / 2;
    LateName name = {address, jit_map_frame(code->map, address - GPOINTER_TO_SIZE(key) % 2)};
    if (name.frame.function)
        stack_name_late(code->trace->stacks, &name);
    return name.frame.function != NULL;
}

static void retry_unnamed(JitCode *code)
{
    jit_map_follow(code->map, true);
    g_hash_table_foreach_remove(code->unnamed, name_late, code);
    if (g_hash_table_size(code->unnamed) == 0)
        g_clear_pointer(&code->unnamed, g_hash_table_unref);
}

void jit_code_settle(JitCode *code)
{
    if (code->unnamed)
        retry_unnamed(code);
}

void jit_code_clear(JitCode *code)
{
    jit_code_settle(code);
    g_clear_pointer(&code->unnamed, g_hash_table_unref);
    g_clear_pointer(&code->map, jit_map_free);
    g_clear_pointer(&code->parents_map, jit_map_free);
}

bool jit_code_has_changed(JitCode *code)
{
    if (!code->live || !code->map)
        return false;
    int64_t now = g_get_monotonic_time();
    if (code->unnamed && now - code->retried_at > RETRY_MICROSECONDS) {
        code->retried_at = now;
        retry_unnamed(code);
    }
    uint64_t before = code->version;
    code->version = jit_map_follow(code->map, false);
    return code->version != before;
}

static void note_unnamed(JitCode *code, uint64_t address, bool is_return)
{
    if (!code->unnamed) {
        code->unnamed = g_hash_table_new(NULL, NULL);
        code->retried_at = g_get_monotonic_time();
    }
    if (g_hash_table_size(code->unnamed) < MAX_UNNAMED)
        g_hash_table_add(code->unnamed, GSIZE_TO_POINTER(2 * address + is_return));
}

Frame jit_code_frame(JitCode *code, uint64_t address, bool is_return)
{
    jit_code_open_map(code);
    Frame frame = code->map ? jit_map_frame(code->map, address - is_return) : (Frame){0};
    if (frame.function)
        return frame;
    if (code->live)
        note_unnamed(code, address, is_return);
    return (Frame){.module = intern_string(ANONYMOUS_MODULE),
                   .offset = address,
                   .why_missing = why_missing(code)};
}
