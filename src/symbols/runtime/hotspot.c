/* Unwinds and names the code that a HotSpot JVM generates.
 *
 * A compiled method keeps no frame pointer, but its blob gives the size of its frame. The
 * interpreter keeps one, and next to it the method and its place in the bytecode. A thread that a
 * sample interrupts may be building or leaving its frame, so there the instructions are looked at.
 * A step is taken only if it leads back into generated code; otherwise the stack is cut. */
#include "base/intern.h"
#include "symbols/runtime/hotspot_code.h"
#include "symbols/runtime/hotspot_methods.h"
#include "symbols/runtime/runtime.h"

enum {
    WORD = sizeof(uint64_t),
    /* Below an interpreted frame's pointer: see frame_x86.hpp and frame_aarch64.hpp in the JDK. */
    CALLER_SP_SLOT = 1 * WORD,
    METHOD_SLOT = 3 * WORD,
#ifdef __aarch64__
    BYTECODE_SLOT = 9 * WORD,
#else
    BYTECODE_SLOT = 8 * WORD,
#endif
    TAG_METHOD = 0,
    TAG_BYTECODE = 1,
    LARGEST_STUB_FRAME = 1 << 16,
};

typedef struct {
    Target target;
    VmTables tables;
    const char *module;
    /* The tables are filled in as the JVM starts, so they are read when its code is first met. */
    VmLayout layout;
    bool has_layout;
    GError *refusal;
    CodeCache *code;
    JavaMethods *methods;
    uint64_t call_stub_return;
} Jvm;

static void *attach(const Target *target, const Exports *exports, G_GNUC_UNUSED GError **error)
{
    Jvm *jvm = g_new(Jvm, 1);
    *jvm = (Jvm){*target, vm_find_tables(exports), intern_string(exports->path)};
    jvm->methods = java_methods_new(&jvm->target, &jvm->layout);
    return jvm;
}

static void detach(void *state)
{
    Jvm *jvm = state;
    g_clear_error(&jvm->refusal);
    g_clear_pointer(&jvm->code, code_cache_free);
    java_methods_free(jvm->methods);
    g_free(jvm);
}

static void read_layout(Jvm *jvm)
{
    jvm->has_layout = vm_read_layout(&jvm->target, &jvm->tables, &jvm->layout, &jvm->refusal);
    if (jvm->has_layout || target_word(&jvm->target, jvm->tables.addresses[0]))
        return;
    g_clear_error(&jvm->refusal);
    jvm->refusal = g_error_new(WHYWAIT_ERROR, ERROR_FAILED, "it ended before it could be read");
}

static bool is_ready(Jvm *jvm)
{
    if (!jvm->has_layout && !jvm->refusal)
        read_layout(jvm);
    if (jvm->has_layout && !(jvm->code && code_cache_is_complete(jvm->code))) {
        g_clear_pointer(&jvm->code, code_cache_free);
        jvm->code = code_cache_new(&jvm->target, &jvm->layout);
        jvm->call_stub_return = vm_read(&jvm->target, 0, jvm->layout.call_stub_return);
    }
    return jvm->code;
}

/* The caller of a frame that ends below `top`, in its return address and, perhaps, a saved fp. */
static bool leave_frame(const StackMemory *memory, const UserFrame *frame, uint64_t top,
                        bool saved_fp, UserFrame *caller)
{
    *caller = (UserFrame){.sp = top, .fp = frame->fp};
    return top > frame->sp && stack_memory_read(memory, top - WORD, &caller->pc) &&
           (!saved_fp || stack_memory_read(memory, top - 2 * WORD, &caller->fp));
}

static bool leave_into_java(const Jvm *jvm, const StackMemory *memory, const UserFrame *frame,
                            uint64_t top, bool saved_fp, UserFrame *caller)
{
    return leave_frame(memory, frame, top, saved_fp, caller) &&
           code_cache_contains(jvm->code, caller->pc);
}

static bool leave_interpreted(const Jvm *jvm, const StackMemory *memory, UserFrame *frame,
                              UserFrame *caller)
{
    uint64_t fp = frame->fp;
    if (fp >= frame->sp + METHOD_SLOT)
        stack_memory_read(memory, fp - METHOD_SLOT, &frame->tags[TAG_METHOD]);
    if (fp >= frame->sp + BYTECODE_SLOT)
        stack_memory_read(memory, fp - BYTECODE_SLOT, &frame->tags[TAG_BYTECODE]);
    /* The interpreter pushes locals between the two frames, so it notes where its caller's ended.
     */
    return leave_into_java(jvm, memory, frame, fp + 2 * WORD, true, caller) &&
           stack_memory_read(memory, fp - CALLER_SP_SLOT, &caller->sp) && caller->sp > fp;
}

/* How much of its frame an interrupted method has. */
typedef struct {
    uint64_t size;
    bool saved_fp;
} Progress;

#ifdef __x86_64__
static bool ends_with(const uint8_t *end, const char *bytes)
{
    return memcmp(end - strlen(bytes), bytes, strlen(bytes)) == 0;
}

/* A frame is built by "push rbp; [mov rbp, rsp;] sub rsp, N" or "sub rsp, N; mov [rsp + M], rbp",
 * and left by "add rsp, N; pop rbp; cmp rsp, [r15 + poll]; ja slow; ret". */
static Progress find_progress(const Jvm *jvm, const Blob *blob, uint64_t pc)
{
    enum { BEFORE = 48, PUSH_RBP = 0x55, POP_RBP = 0x5d, RETURN = 0xc3 };
    uint8_t code[BEFORE + 3];
    const uint8_t *at = code + BEFORE;
    if (!jvm->target.read(&jvm->target, code, sizeof code, pc - BEFORE))
        return (Progress){pc < blob->frame_complete ? 0 : blob->frame_size, true};
    if (pc >= blob->frame_complete) {
        if (*at == POP_RBP)
            return (Progress){2 * WORD, true};
        bool has_left = *at == RETURN || ends_with(at + 2, "\x5d\x49\x3b") ||
                        (ends_with(at + 2, "\x0f\x87") && (ends_with(at - 4, "\x5d\x49\x3b\xa7") ||
                                                           ends_with(at - 1, "\x5d\x49\x3b\x67")));
        return (Progress){has_left ? WORD : blob->frame_size, !has_left};
    }
    for (const uint8_t *end = at - MIN(pc - blob->code, BEFORE - 4) + 3; end < at; end++) {
        if (ends_with(end, "\x48\x83\xec") || ends_with(end, "\x48\x81\xec"))
            return (Progress){blob->frame_size, end[-4] == PUSH_RBP || end[-4] == 0xec};
    }
    bool has_pushed = at[-1] == PUSH_RBP || ends_with(at, "\x55\x48\x8b\xec");
    return (Progress){has_pushed ? 2 * WORD : WORD, has_pushed};
}
#else
/* Until the frame is whole the return address is in a register, and the stack is cut. */
static Progress find_progress(G_GNUC_UNUSED const Jvm *jvm, const Blob *blob, uint64_t pc)
{
    return (Progress){pc < blob->frame_complete ? 0 : blob->frame_size, true};
}
#endif

/* Some stubs have no frame, some a frame pointer, and some a frame of a stated size. */
static bool leave_stub(const Jvm *jvm, const StackMemory *memory, const UserFrame *frame,
                       const Blob *blob, bool interrupted, UserFrame *caller)
{
    if (interrupted && (leave_into_java(jvm, memory, frame, frame->sp + WORD, false, caller) ||
                        leave_into_java(jvm, memory, frame, frame->sp + 2 * WORD, true, caller)))
        return true;
    if (leave_into_java(jvm, memory, frame, frame->sp + blob->frame_size, true, caller))
        return true;
    if (frame->fp - frame->sp < LARGEST_STUB_FRAME) {
        if (leave_into_java(jvm, memory, frame, frame->fp + 2 * WORD, true, caller))
            return true;
        /* The barrier at a method's entry has one more word below its return address. */
        if (leave_into_java(jvm, memory, frame, frame->fp + 3 * WORD, false, caller))
            return stack_memory_read(memory, frame->fp, &caller->fp);
    }
    /* The JVM's own code calls a few, such as the one that flushes the instruction cache. */
    return interrupted && leave_frame(memory, frame, frame->sp + WORD, false, caller);
}

static bool leave(Jvm *jvm, const StackMemory *memory, UserFrame *frame, bool interrupted,
                  UserFrame *caller)
{
    Blob blob;
    if (frame->pc == jvm->call_stub_return) /* where the JVM's own code called Java */
        return leave_frame(memory, frame, frame->fp + 2 * WORD, true, caller);
    if (!code_cache_find(jvm->code, frame->pc - !interrupted, g_get_monotonic_time(), &blob))
        return false;
    if (blob.kind == BLOB_INTERPRETER)
        return leave_interpreted(jvm, memory, frame, caller);
    if (blob.kind == BLOB_STUB)
        return leave_stub(jvm, memory, frame, &blob, interrupted, caller);
    Progress progress =
        interrupted ? find_progress(jvm, &blob, frame->pc) : (Progress){blob.frame_size, true};
    return leave_into_java(jvm, memory, frame, frame->sp + progress.size, progress.saved_fp,
                           caller);
}

static ForeignOutcome step(void *state, const StackMemory *memory, UserFrame *frame,
                           bool interrupted, UserFrame *caller)
{
    Jvm *jvm = state;
    if (!is_ready(jvm) || !code_cache_contains(jvm->code, frame->pc))
        return FOREIGN_UNKNOWN;
    return leave(jvm, memory, frame, interrupted, caller) ? FOREIGN_STEPPED : FOREIGN_CUT;
}

static StackId push_java(const Jvm *jvm, const ThreadStack *stack, StackId caller, Frame frame)
{
    frame.module = frame.function ? jvm->module : intern_string("[java]");
    frame.language = LANGUAGE_JAVA;
    return stack_push(stack->trace->stacks, caller, &frame);
}

static Frame interpreted_frame(Jvm *jvm, const ThreadStack *stack, uint32_t index, int64_t now)
{
    const uint64_t *tags = stack->native->frames[index].tags;
    uint64_t method = tags[TAG_METHOD];
    int32_t saved = java_bytecode_index(jvm->methods, method, tags[TAG_BYTECODE], now);
    /* The place in the frame is that of the last call; a running method has it in a register. */
    int32_t running =
        index == 0 ? java_bytecode_index(jvm->methods, method, stack->bytecode_pointer, now) : -1;
    Frame frame = java_method_frame(jvm->methods, method, running >= 0 ? running : saved, now);
    return frame.function ? frame : (Frame){.function = intern_string("[interpreter]")};
}

static StackId push_generated(Jvm *jvm, const ThreadStack *stack, StackId top, uint32_t index)
{
    int64_t now = g_get_monotonic_time();
    uint64_t pc = stack->native->frames[index].pc;
    Blob blob;
    if (pc == jvm->call_stub_return)
        return push_java(jvm, stack, top, (Frame){.function = intern_string("[call stub]")});
    if (!code_cache_find(jvm->code, pc - (index > 0), now, &blob))
        return push_java(jvm, stack, top, (Frame){0});
    if (blob.kind != BLOB_METHOD)
        return push_java(jvm, stack, top,
                         blob.kind == BLOB_STUB ? (Frame){.function = blob.name}
                                                : interpreted_frame(jvm, stack, index, now));
    JavaScope scopes[JAVA_MAX_INLINED];
    size_t count = code_cache_scopes(jvm->code, pc, index > 0, now, scopes);
    for (size_t i = count; i-- > 0;) {
        Frame frame = java_method_frame(jvm->methods, scopes[i].method, scopes[i].bytecode, now);
        frame.inlined = i + 1 < count;
        top = push_java(jvm, stack, top, frame);
    }
    return top;
}

static StackId name_stack(void *state, const ThreadStack *stack)
{
    Jvm *jvm = state;
    if (jvm->refusal)
        trace_warn(stack->trace, "no Java frames for %s: %s", jvm->module, jvm->refusal->message);
    const UserStack *native = stack->native;
    StackId top = stack_root(stack->trace->stacks, native->why_cut);
    for (uint32_t i = native->count; i-- > 0;) {
        bool is_generated = jvm->code && code_cache_contains(jvm->code, native->frames[i].pc);
        top = is_generated ? push_generated(jvm, stack, top, i) : push_native(stack, top, i);
    }
    return top;
}

static size_t cached_bytes(const void *state)
{
    const Jvm *jvm = state;
    return java_methods_bytes(jvm->methods) + (jvm->code ? code_cache_bytes(jvm->code) : 0);
}

const Runtime hotspot_runtime = {"Java", "libjvm.", HOTSPOT_EXPORT, attach,
                                 detach, step,      name_stack,     cached_bytes};
