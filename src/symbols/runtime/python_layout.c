#include "symbols/runtime/python_layout.h"

enum { OLDEST = 9, FIRST_WITH_TABLE = 13, NEWEST = 15, FINAL_RELEASE = 0xf, CANDIDATE = 0xc };

/* From the headers of each version, for 64-bit machines. `interpreters` is within _PyRuntime. */
#define OBJECTS(ascii, other)                                                                      \
    .object_type = 8, .bytes_size = 16, .bytes_data = 32, .string_length = 16, .string_state = 32, \
    .string_kind_shift = 2, .string_ascii_data = (ascii), .string_other_data = (other)
#define FRAME_OBJECTS                                                                              \
    OBJECTS(48, 72), .interpreters = 32, .interpreter_threads = 8, .thread_next = 8,               \
                     .thread_id = 176, .thread_frame = 24, .frame_previous = 24, .frame_code = 32, \
                     .code_name = 112, .code_file = 104, .code_first_line = 40,                    \
                     .code_line_table = 120
#define INTERPRETER_FRAMES                                                                         \
    .interpreters = 40, .thread_next = 8, .thread_cframe = 56, .frame_instruction = 56,            \
    .code_name = 128, .code_file = 112, .code_line_table = 136

static const PythonLayout fixed_layouts[FIRST_WITH_TABLE - OLDEST] = {
    {.minor_version = 9, FRAME_OBJECTS, .frame_instruction = 104},
    {.minor_version = 10,
     FRAME_OBJECTS,
     .frame_instruction = 96,
     .thread_cframe = 48,
     .cframe_previous = 8},
    {.minor_version = 11,
     OBJECTS(48, 72),
     INTERPRETER_FRAMES,
     .interpreter_threads = 16,
     .thread_id = 152,
     .cframe_frame = 8,
     .cframe_previous = 16,
     .frame_previous = 48,
     .frame_code = 32,
     .frame_is_entry = 68,
     .code_first_line = 72,
     .code_bytecode = 184},
    {.minor_version = 12,
     OBJECTS(40, 56),
     INTERPRETER_FRAMES,
     .interpreter_threads = 72,
     .thread_id = 136,
     .frame_previous = 8,
     .frame_owner = 70,
     .code_first_line = 68,
     .code_bytecode = 192},
};

/* From 3.13 on, _PyRuntime begins with a table of offsets, _Py_DebugOffsets. Each version has its
 * own table; these are the numbers of the words at which its parts begin. */
typedef struct {
    uint8_t thread, thread_id, frame, code, object, bytes, string;
    bool has_bytecode_copies;
} TableShape;

static const TableShape table_shapes[NEWEST + 1 - FIRST_WITH_TABLE] = {
    {.thread = 19,
     .thread_id = 24,
     .frame = 28,
     .code = 34,
     .object = 44,
     .bytes = 64,
     .string = 67},
    {22, 27, 31, 39, 50, 74, 77, true},
    {22, 30, 39, 47, 58, 86, 89, true},
};

enum { TABLE_WORDS = 96, VERSION_WORD = 1, FREE_THREADED_WORD = 2 };

typedef struct {
    uint64_t words[TABLE_WORDS];
    bool fits; /* whether every offset taken so far fits its field */
} Table;

static uint16_t take(Table *table, size_t word, uint64_t limit)
{
    table->fits = table->fits && table->words[word] <= limit;
    return (uint16_t)table->words[word];
}

/* An offset within what the walk reads of an object, with room for a word after it. */
static uint8_t near(Table *table, size_t word)
{
    return (uint8_t)take(table, word, PYTHON_OBJECT_WORDS * 8 - 17);
}

static uint16_t far(Table *table, size_t word)
{
    return take(table, word, UINT16_MAX);
}

static bool read_table(const Target *target, uint64_t runtime, int minor, PythonLayout *layout)
{
    Table table = {.fits = true};
    if (!target->read(target, table.words, sizeof table.words, runtime) ||
        memcmp(table.words, "xdebugpy", 8) != 0 ||
        (int)(table.words[VERSION_WORD] >> 16 & 0xff) != minor)
        return false;
    const TableShape *shape = &table_shapes[minor - FIRST_WITH_TABLE];
    bool free_threaded = table.words[FREE_THREADED_WORD];
    bool has_copies = shape->has_bytecode_copies && free_threaded;
    *layout = (PythonLayout){
        .minor_version = (uint8_t)minor,
        .interpreters = far(&table, 5),
        .interpreter_next = far(&table, 8),
        .interpreter_threads = far(&table, 9),
        .thread_next = far(&table, shape->thread + 2),
        .thread_frame = far(&table, shape->thread + 4),
        .thread_id = far(&table, shape->thread_id),
        .frame_previous = near(&table, shape->frame + 1),
        .frame_code = near(&table, shape->frame + 2),
        .frame_instruction = near(&table, shape->frame + 3),
        .frame_owner = near(&table, shape->frame + 5),
        .frame_bytecode_index = has_copies ? near(&table, shape->frame + 7) : 0,
        .code_file = near(&table, shape->code + 1),
        .code_name = near(&table, shape->code + 3),
        .code_line_table = near(&table, shape->code + 4),
        .code_first_line = near(&table, shape->code + 5),
        .code_bytecode = near(&table, shape->code + 9),
        .code_bytecode_copies = has_copies ? near(&table, shape->code + 10) : 0,
        .object_type = near(&table, shape->object + 1),
        .bytes_size = near(&table, shape->bytes + 1),
        .bytes_data = near(&table, shape->bytes + 2),
        .string_state = near(&table, shape->string + 1),
        .string_length = near(&table, shape->string + 2),
        .string_ascii_data = near(&table, shape->string + 3),
        .string_kind_shift = has_copies ? 8 : 2, /* there `interned` takes a whole byte */
    };
    layout->string_other_data = layout->string_ascii_data + 2 * sizeof(uint64_t);
    return table.fits;
}

/* As PY_VERSION_HEX. Py_Version came with 3.11; those before are told by what each added. */
static uint32_t find_version(const Target *target, const Exports *exports)
{
    uint64_t version = exports->find(exports, "Py_Version");
    if (version)
        return (uint32_t)target_number(target, version, sizeof(uint32_t));
    int minor = exports->find(exports, "PyIter_Send")     ? 10
                : exports->find(exports, "PyCMethod_New") ? 9
                                                          : 0;
    return 3U << 24 | (uint32_t)minor << 16 | FINAL_RELEASE << 4;
}

bool python_find_layout(const Target *target, const Exports *exports, PythonLayout *layout,
                        GError **error)
{
    uint32_t version = find_version(target, exports);
    int major = (int)(version >> 24);
    int minor = (int)(version >> 16 & 0xff);
    if (minor == 0)
        return fail(error, "it is older than Python 3.%d", OLDEST);
    if (major != 3 || minor < OLDEST || minor > NEWEST)
        return fail(error, "it is Python %d.%d, and only 3.%d to 3.%d are known", major, minor,
                    OLDEST, NEWEST);
    if ((version >> 4 & 0xf) < CANDIDATE)
        return fail(error, "it is an alpha or beta of Python 3.%d", minor);
    uint64_t runtime = exports->find(exports, "_PyRuntime");
    if (minor < FIRST_WITH_TABLE)
        *layout = fixed_layouts[minor - OLDEST];
    /* A build with Py_TRACE_REFS has two more words before each object. */
    bool known = minor < FIRST_WITH_TABLE ? !exports->find(exports, "_Py_ForgetReference")
                                          : read_table(target, runtime, minor, layout);
    if (!runtime || !known)
        return fail(error, "this build of Python 3.%d has an unknown layout", minor);
    layout->interpreters += runtime;
    layout->code_type = exports->find(exports, PYTHON_EXPORT);
    int last = MAX(MAX(layout->frame_previous, layout->frame_code),
                   MAX(layout->frame_instruction, layout->frame_bytecode_index));
    layout->frame_size = (MAX(last, MAX(layout->frame_owner, layout->frame_is_entry)) | 7) + 1;
    last = MAX(MAX(layout->code_name, layout->code_file), layout->code_first_line);
    layout->code_size =
        (MAX(last, MAX(layout->code_line_table, layout->code_bytecode_copies)) | 7) + 1;
    return true;
}
