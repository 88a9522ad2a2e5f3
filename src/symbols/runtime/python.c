/* Names the frames that python_walk.h has found, and puts them among the native ones.
 *
 * One call of the interpreter from C runs a group of Python frames, and the group takes the place
 * of that call's native frame. From 3.10 on, each group has an address on the C stack, which tells
 * its frame even where the interpreter is stripped. In 3.9 they are counted off against the frames
 * of _PyEval_EvalFrameDefault. */
#include "symbols/runtime/python.h"

#include "base/intern.h"
#include "symbols/runtime/python_layout.h"
#include "symbols/runtime/python_lines.h"
#include "symbols/runtime/python_walk.h"

enum { MAX_CODE_BYTES = 2 << 20 };

typedef struct {
    uint64_t address;
    uint32_t stamp;
    int32_t first_line;
    const char *name, *file;
    size_t line_table_size;
    uint8_t line_table[];
} Code;

typedef struct {
    Target target;
    PythonLayout layout;
    const char *module;
    GHashTable *codes; /* a set of Code, by address and stamp */
    size_t code_bytes;
} Python;

typedef struct {
    Frame frames[PYTHON_MAX_FRAMES]; /* innermost first */
    /* Each group's frames end before `end`. It replaces the native frame with the index `native`.
     */
    struct {
        uint32_t end, native_address, native;
    } groups[PYTHON_MAX_FRAMES];
    uint32_t frame_count, group_count;
} Groups;

static guint hash_code(const void *code)
{
    return ((const Code *)code)->stamp;
}

static gboolean same_code(const void *left, const void *right)
{
    const Code *a = left;
    const Code *b = right;
    return a->address == b->address && a->stamp == b->stamp;
}

static void *attach(const Target *target, const Exports *exports, GError **error)
{
    PythonLayout layout = {0};
    if (exports && !python_find_layout(target, exports, &layout, error))
        return NULL;
    Python *python = g_new(Python, 1);
    *python = (Python){*target, layout, intern_string(exports ? exports->path : "python"),
                       g_hash_table_new_full(hash_code, same_code, g_free, NULL)};
    return python;
}

static void detach(void *state)
{
    g_hash_table_unref(((Python *)state)->codes);
    g_free(state);
}

const PythonLayout *python_layout_of(const void *state)
{
    const Python *python = state;
    return python->layout.code_type ? &python->layout : NULL;
}

PYTHON_STEP bool python_read(const PythonWalk *walk, void *to, __u64 size, __u64 from)
{
    const Target *target = (const Target *)walk->process;
    return target->read(target, to, size, from);
}

/* Here the process can be asked when a name is needed. */
PYTHON_STEP bool python_is_new_code(G_GNUC_UNUSED const PythonWalk *walk,
                                    G_GNUC_UNUSED const PythonFrame *frame)
{
    return false;
}

static PythonWalk *new_walk(const Python *python)
{
    PythonWalk *walk = g_new(PythonWalk, 1);
    walk->layout = python->layout;
    walk->process = (uintptr_t)&python->target;
    return walk;
}

static PythonWalk *walk_thread(const Python *python, uint64_t thread_pointer)
{
    PythonWalk *walk = new_walk(python);
    walk->thread_pointer = thread_pointer;
    python_begin(walk);
    for (int i = 0; i < PYTHON_MAX_THREADS && python_seek_thread(walk); i++)
        ;
    for (int i = 0; i < PYTHON_MAX_FRAMES && python_step(walk); i++)
        ;
    walk->stack.is_cut = walk->frame != 0;
    return walk;
}

/* Python holds a byte of a file's name that is not UTF-8 as a surrogate. NULL for no text. */
static const char *decode(Cursor text, uint8_t width)
{
    enum { ESCAPED_BYTES = 0xdc00 };
    g_autoptr(GString) utf8 = g_string_new(NULL);
    while ((width == 1 || width == 2 || width == 4) && cursor_left(&text) >= width) {
        gunichar character = 0;
        cursor_copy(&text, &character, width);
        if ((character & ~0xffU) == ESCAPED_BYTES)
            g_string_append_c(utf8, (char)character);
        else
            g_string_append_unichar(utf8, g_unichar_validate(character) ? character : 0xfffd);
    }
    return utf8->len ? intern_string(utf8->str) : NULL;
}

static const Code *add_code(Python *python, const PythonFrame *frame, Cursor bytes)
{
    PythonCodeText text;
    cursor_copy(&bytes, &text, sizeof text);
    const char *name = decode(cursor_slice(&bytes, text.name_size), text.name_width);
    const char *file = decode(cursor_slice(&bytes, text.file_size), text.file_width);
    if (!name || text.line_table_size > cursor_left(&bytes))
        return NULL;
    size_t size = sizeof(Code) + text.line_table_size;
    if ((python->code_bytes += size) > MAX_CODE_BYTES) {
        g_hash_table_remove_all(python->codes);
        python->code_bytes = size;
    }
    Code *code = g_malloc(size);
    *code = (Code){frame->code, frame->stamp, text.first_line, name, file, text.line_table_size};
    cursor_copy(&bytes, code->line_table, code->line_table_size);
    g_hash_table_add(python->codes, code);
    return code;
}

/* Its text was lost, or did not fit, or lay in a page that BPF may not fault in. */
static const Code *fetch_code(Python *python, const PythonFrame *frame)
{
    if (!python_layout_of(python))
        return NULL;
    g_autofree PythonWalk *walk = new_walk(python);
    if (python_read_code(walk, frame->code) != frame->stamp)
        return NULL;
    size_t size = python_copy_text(walk, (PythonCodeText *)walk->frames);
    if (python_read_code(walk, frame->code) != frame->stamp) /* it may have been freed meanwhile */
        return NULL;
    return add_code(python, frame, cursor_over(walk->frames, size, false));
}

static Frame name_frame(Python *python, const PythonFrame *frame, Cursor text, int minor_version)
{
    const Code *code = g_hash_table_lookup(python->codes, &(Code){frame->code, frame->stamp});
    if (!code)
        code = cursor_left(&text) ? add_code(python, frame, text) : fetch_code(python, frame);
    if (!code)
        return (Frame){.module = intern_string("[python]"), .language = LANGUAGE_PYTHON};
    Cursor table = cursor_over(code->line_table, code->line_table_size, false);
    /* 3.9's table does not say where it ends, so one that was cut may give too early a line. */
    bool has_lines = minor_version > 9 || code->line_table_size < PYTHON_MAX_LINE_TABLE;
    return (Frame){
        .function = code->name,
        .module = python->module,
        .language = LANGUAGE_PYTHON,
        .line =
            has_lines ? python_line(minor_version, table, code->first_line, frame->instruction) : 0,
        .file = code->file};
}

static void read_groups(Python *python, const PythonStack *stack, Groups *groups)
{
    groups->frame_count = groups->group_count = 0;
    Cursor bytes = cursor_over(stack + 1, stack->size, false);
    for (int i = 0; i < PYTHON_MAX_FRAMES && cursor_left(&bytes) >= sizeof(PythonFrame); i++) {
        PythonFrame walked;
        cursor_copy(&bytes, &walked, sizeof walked);
        Frame frame = name_frame(python, &walked, cursor_slice(&bytes, walked.text_size),
                                 stack->minor_version);
        /* From 3.13 on, a specialised call of a class has a frame that no traceback shows. */
        if (!frame.file || frame.file != frame.function || strcmp(frame.file, "__init__") != 0)
            groups->frames[groups->frame_count++] = frame;
        if (walked.is_entry || !cursor_left(&bytes)) {
            groups->groups[groups->group_count].end = groups->frame_count;
            groups->groups[groups->group_count++].native_address = walked.native_address;
        }
    }
}

/* The function that a native frame is in, whatever it has inlined there. */
static Frame native_function(const ThreadStack *stack, uint32_t index)
{
    const StackTable *table = stack->trace->stacks;
    StackId alone = push_native(stack, 0, index);
    while (alone && stack_caller(table, alone))
        alone = stack_caller(table, alone);
    return alone ? stack_frame(table, alone) : (Frame){0};
}

static bool is_interpreter_loop(const ThreadStack *stack, uint32_t index)
{
    const char *function = native_function(stack, index).function;
    return function && g_str_has_prefix(function, "_PyEval_EvalFrameDefault");
}

static bool holds_address(const UserStack *native, uint32_t index, uint32_t low_half)
{
    enum { LARGEST_FRAME = 1 << 20 };
    uint64_t sp = native->frames[index].sp;
    uint64_t size = index + 1 < native->count ? native->frames[index + 1].sp - sp : 0;
    return size < LARGEST_FRAME && (uint32_t)(low_half - sp) < size;
}

/* Groups that no native frame is found for stand outside them all, at index native->count. */
static void place_groups(const ThreadStack *stack, Groups *groups)
{
    const UserStack *native = stack->native;
    uint32_t index = 0;
    for (uint32_t i = 0; i < groups->group_count; i++) {
        uint32_t address = groups->groups[i].native_address;
        bool has_addresses = address && native->count && native->frames[0].sp;
        while (index < native->count && !(has_addresses ? holds_address(native, index, address)
                                                        : is_interpreter_loop(stack, index)))
            index++;
        groups->groups[i].native = index;
        index += index < native->count;
    }
}

/* The interpreter's own frames between two Python frames that only pass the call on. */
static bool only_passes_call(const Python *python, const ThreadStack *stack, uint32_t index)
{
    Frame frame = native_function(stack, index);
    const char *name = frame.function;
    /* A private recording has kept only the end of the path. */
    return frame.module && g_str_has_suffix(python->module, frame.module) &&
           (!name || strstr(name, "Call") || strstr(name, "call") || strstr(name, "Eval") ||
            strstr(name, "eval") || strstr(name, "_Send") || strstr(name, "gen_send") ||
            strstr(name, "gen_iternext"));
}

/* The JIT compiler's code for the Python frame `caller`, or a trampoline of `-X perf`. */
static bool stands_for_python(const ThreadStack *stack, StackId caller, uint32_t index)
{
    if (!caller || stack_frame(stack->trace->stacks, caller).language != LANGUAGE_PYTHON)
        return false;
    Frame frame = native_function(stack, index);
    return frame.function ? g_str_has_prefix(frame.function, "py::")
                          : g_strcmp0(frame.module, ANONYMOUS_MODULE) == 0;
}

static StackId interleave(const Python *python, const ThreadStack *stack, const Groups *groups,
                          bool is_cut)
{
    StackTable *table = stack->trace->stacks;
    const UserStack *native = stack->native;
    uint32_t group = groups->group_count;
    /* Where groups are left over, the native frames end short of them. */
    bool has_root = !group || groups->groups[group - 1].native < native->count;
    const char *why_cut =
        native->why_cut || has_root ? native->why_cut : "the native frames end short of Python's";
    StackId top =
        stack_root(table, is_cut ? "Python's frames were too many, or could not be read" : why_cut);
    for (uint32_t index = native->count + 1; index-- > 0;) {
        bool replaced = index == native->count;
        for (; group && groups->groups[group - 1].native == index; group--) {
            uint32_t start = group > 1 ? groups->groups[group - 2].end : 0;
            for (uint32_t i = groups->groups[group - 1].end; i-- > start;)
                top = stack_push(table, top, &groups->frames[i]);
            replaced = true;
        }
        bool between = group && group < groups->group_count;
        /* Beyond a cut, the native frames would be a tower of the interpreter's. */
        bool beyond_cut = is_cut && group && group == groups->group_count;
        if (!replaced && !beyond_cut && !(between && only_passes_call(python, stack, index)) &&
            !stands_for_python(stack, top, index))
            top = push_native(stack, top, index);
    }
    return top;
}

static StackId name_stack(void *state, const ThreadStack *stack)
{
    Python *python = state;
    const PythonStack *walked = stack->python;
    g_autofree PythonWalk *walk = NULL;
    if (!walked && stack->thread_pointer && python_layout_of(python))
        walked = &(walk = walk_thread(python, stack->thread_pointer))->stack;
    g_autofree Groups *groups = g_new(Groups, 1);
    read_groups(python, walked ? walked : &(PythonStack){0}, groups);
    place_groups(stack, groups);
    return interleave(python, stack, groups, walked && walked->is_cut && groups->group_count);
}

static size_t cached_bytes(const void *state)
{
    return ((const Python *)state)->code_bytes;
}

const Runtime python_runtime = {"Python", PYTHON_LIBRARY, PYTHON_EXPORT, attach,
                                detach,   NULL,           name_stack,    cached_bytes};
