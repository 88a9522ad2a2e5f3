#include "query/hot_function.h"

#include "base/keyed_array.h"

typedef struct {
    int64_t ns;
    double depth; /* from the outermost frame, weighted by time */
    const BlameEntry *counted;
    Code code;
} Function;

static bool is_entry_point(const char *function)
{
    static const char *const names[] = {"main",  "<module>", "_start", "start_thread",
                                        "clone", "clone3",   NULL};
    return g_strv_contains(names, function) || g_str_has_prefix(function, "__libc_start") ||
           g_str_has_prefix(function, "__clone") || g_str_has_suffix(function, ".main") ||
           g_str_has_suffix(function, "::main") || g_str_has_suffix(function, "Main");
}

/* A stack with none of the program's own frames, as in a runtime's worker, has only the runtime's.
 */
static bool is_chosen(CodeFinder *codes, const StackTable *stacks, StackId stack, StackId innermost)
{
    Frame frame = stack_frame(stacks, stack);
    if (!innermost)
        return frame.function && !frame.kernel && frame.function[0] != '[';
    return stack <= innermost && frame.language == stack_frame(stacks, innermost).language &&
           own_frame_of(codes, stack) == stack;
}

static void add_functions(KeyedArray *functions, CodeFinder *codes, const StackTable *stacks,
                          const BlameEntry *entry)
{
    uint32_t depth = 0;
    for (StackId stack = entry->cause.stack; stack; stack = stack_caller(stacks, stack))
        depth++;
    StackId innermost = own_frame_of(codes, entry->cause.stack);
    for (StackId stack = entry->cause.stack; stack; stack = stack_caller(stacks, stack)) {
        depth--;
        Frame frame = stack_frame(stacks, stack);
        if (!is_chosen(codes, stacks, stack, innermost))
            continue;
        Function *function = keyed_array_get(functions, Function, &frame.function);
        if (function->counted == entry)
            continue;
        function->counted = entry;
        function->ns += entry->ns;
        function->depth += (double)depth * (double)entry->ns;
        if (!function->code.function || stack == innermost)
            function->code = (Code){frame.function, frame.file, frame.line};
    }
}

static const Function *deepest_with(const KeyedArray *functions, int64_t least)
{
    const Function *deepest = NULL;
    for (uint32_t i = 0; i < functions->keys.count; i++) {
        const Function *next = keyed_array_at(functions, Function, i);
        if (next->ns > least &&
            (!deepest || next->depth / (double)next->ns > deepest->depth / (double)deepest->ns))
            deepest = next;
    }
    return deepest;
}

void find_hot_function(const Blame *blame, const GPtrArray *entries, Finding *finding)
{
    const StackTable *stacks = model_trace(graph_model(blame->graph))->stacks;
    g_autoptr(CodeFinder) codes = code_finder_new(stacks);
    g_auto(KeyedArray) functions;
    keyed_array_init(&functions, sizeof(const char *), sizeof(Function));
    for (guint i = 0; i < entries->len; i++) {
        const BlameEntry *entry = entries->pdata[i];
        if (entry->cause.kind != CAUSE_CPU || !entry->cause.stack)
            continue;
        add_functions(&functions, codes, stacks, entry);
        finding->kernel_ns += stack_frame(stacks, entry->cause.stack).kernel ? entry->ns : 0;
    }
    const Function *hot = deepest_with(&functions, finding->kind_ns / 3 * 2);
    if (!hot || is_entry_point(hot->code.function))
        hot = deepest_with(&functions, finding->kind_ns / 4);
    /* An entry point is worth naming only if the time is its own. */
    if (hot && is_entry_point(hot->code.function) && finding->code.function != hot->code.function)
        hot = NULL;
    finding->code = hot ? hot->code : (Code){0};
    finding->code_ns = hot ? hot->ns : 0;
}
