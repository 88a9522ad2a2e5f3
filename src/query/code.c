#include "query/code.h"

#include "event/own_frame.h"
#include "model/wait_functions.h"

#include <string.h>

struct CodeFinder {
    const StackTable *stacks;
    GHashTable *own_frames, *lock_callers; /* StackId -> StackId */
};

CodeFinder *code_finder_new(const StackTable *stacks)
{
    CodeFinder *finder = g_new(CodeFinder, 1);
    *finder = (CodeFinder){stacks, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return finder;
}

void code_finder_free(CodeFinder *finder)
{
    g_hash_table_unref(finder->own_frames);
    g_hash_table_unref(finder->lock_callers);
    g_free(finder);
}

StackId own_frame_of(CodeFinder *finder, StackId stack)
{
    void *own = NULL;
    if (stack &&
        !g_hash_table_lookup_extended(finder->own_frames, GUINT_TO_POINTER(stack), NULL, &own)) {
        own = GUINT_TO_POINTER(stack_own_frame(finder->stacks, stack));
        g_hash_table_insert(finder->own_frames, GUINT_TO_POINTER(stack), own);
    }
    return GPOINTER_TO_UINT(own);
}

StackId caller_of_lock(CodeFinder *finder, StackId stack)
{
    StackId caller =
        GPOINTER_TO_UINT(g_hash_table_lookup(finder->lock_callers, GUINT_TO_POINTER(stack)));
    if (caller)
        return caller;
    caller = stack;
    for (StackId at = stack; at; at = stack_caller(finder->stacks, at)) {
        Frame frame = stack_frame(finder->stacks, at);
        const WaitFunction *known =
            frame.function && !frame.kernel ? find_wait_function(frame.function, false) : NULL;
        if (known && known->kind == WAIT_LOCK && stack_caller(finder->stacks, at))
            caller = stack_caller(finder->stacks, at);
    }
    g_hash_table_insert(finder->lock_callers, GUINT_TO_POINTER(stack), GUINT_TO_POINTER(caller));
    return caller;
}

Code code_of(CodeFinder *finder, StackId stack)
{
    StackId own = own_frame_of(finder, stack);
    Frame frame = own ? stack_frame(finder->stacks, own) : (Frame){0};
    return (Code){frame.function, frame.file, frame.line};
}

static bool is_scheduler_or_tracer(const char *function)
{
    return strstr(function, "schedule") || strstr(function, "trace") || strstr(function, "bpf_");
}

const char *waiting_function(CodeFinder *finder, StackId stack)
{
    const char *own = code_of(finder, stack).function;
    const char *in_kernel = NULL;
    for (; stack && !own; stack = stack_caller(finder->stacks, stack)) {
        Frame frame = stack_frame(finder->stacks, stack);
        if (frame.function && !frame.kernel && strcmp(frame.function, CUT_FRAME) != 0)
            return frame.function;
        if (frame.function && frame.kernel && !in_kernel && !is_scheduler_or_tracer(frame.function))
            in_kernel = frame.function;
    }
    return own ? own : in_kernel;
}
