/* The layouts are those of pcHeader, moduledata, _func and inlinedCall in Go's src/runtime. */
#include "symbols/runtime/go_table.h"

#include "base/cursor.h"
#include "base/intern.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
    MAX_SEGMENTS = 16,
    MAX_HEADERS = 8, /* a program may embed other Go programs, or what looks like them */
    /* Words of moduledata. That of `gofunc` moves between versions, so it is sought. */
    MODULE_TEXT = 22,
    MODULE_FIRST_GOFUNC = 38,
    MODULE_WORDS = 52,
    INLINE_INDEX_TABLE = 2, /* PCDATA_InlTreeIndex */
    INLINE_TREE = 3,        /* FUNCDATA_InlTree */
};

struct GoTable {
    GoSegment segments[MAX_SEGMENTS];
    size_t segment_count;
    uint32_t magic;
    uint8_t instruction_size;
    uint64_t function_count;
    uint64_t text;          /* what functions' addresses count from */
    uint64_t function_data; /* what their inlining trees count from; 0 if unknown */
    Cursor names, units, files, values, functions;
};

typedef struct {
    uint32_t entry, end; /* from the table's `text` */
    uint32_t name, unit;
    /* Tables from an address to a value, as offsets in `values`; 0 for none. */
    uint32_t frame_sizes, files, lines, inline_indexes;
    uint32_t inline_tree; /* UINT32_MAX for none */
} Function;

typedef struct {
    uint32_t name;
    uint32_t call_site; /* an offset in the function that stands for the call */
} InlinedCall;

static Cursor skip(Cursor cursor, uint64_t size)
{
    cursor_take(&cursor, size);
    return cursor;
}

static uint32_t u32_at(Cursor cursor, uint64_t offset)
{
    cursor = skip(cursor, offset);
    return cursor_u32(&cursor);
}

/* From an address to the end of its segment. */
static Cursor bytes_at(const GoTable *table, uint64_t address)
{
    for (size_t i = 0; i < table->segment_count; i++) {
        const GoSegment *segment = &table->segments[i];
        if (address - segment->address < segment->size)
            return skip(cursor_over(segment->bytes, segment->size, false),
                        address - segment->address);
    }
    return (Cursor){.overrun = true};
}

static bool read_function(const GoTable *table, uint64_t index, Function *function)
{
    Cursor fields = skip(table->functions, u32_at(table->functions, 8 * index + 4));
    function->entry = cursor_u32(&fields);
    function->end = u32_at(table->functions, 8 * index + 8);
    function->name = cursor_u32(&fields);
    fields = skip(fields, 8);
    function->frame_sizes = cursor_u32(&fields);
    function->files = cursor_u32(&fields);
    function->lines = cursor_u32(&fields);
    uint64_t table_count = cursor_u32(&fields);
    function->unit = cursor_u32(&fields);
    fields = skip(fields, table->magic == MAGIC_1_18 ? 3 : 7);
    uint8_t data_count = cursor_u8(&fields);
    function->inline_indexes =
        table_count > INLINE_INDEX_TABLE ? u32_at(fields, 4 * INLINE_INDEX_TABLE) : 0;
    function->inline_tree =
        data_count > INLINE_TREE ? u32_at(fields, 4 * (table_count + INLINE_TREE)) : UINT32_MAX;
    return !fields.overrun && function->entry == u32_at(table->functions, 8 * index);
}

static bool find_function(const GoTable *table, uint64_t address, Function *function)
{
    uint64_t offset = address - table->text;
    uint64_t low = 0;
    for (uint64_t high = table->function_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (u32_at(table->functions, 8 * middle) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_function(table, low - 1, function) && offset < function->end;
}

static uint32_t read_varint(Cursor *cursor)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 32; shift += 7) {
        byte = cursor_u8(cursor);
        value |= (byte & 0x7f) << shift;
    }
    return value;
}

/* A table is pairs of a step in the value and the length of code that it holds for. -1 for none. */
static int32_t value_at(const GoTable *table, uint32_t start, uint64_t offset_in_function)
{
    Cursor steps = skip(table->values, start);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; start && cursor_left(&steps);) {
        uint32_t step = read_varint(&steps);
        uint64_t length = (uint64_t)read_varint(&steps) * table->instruction_size;
        if ((!step && end) || !length)
            break;
        value += step & 1 ? ~(step >> 1) : step >> 1;
        end += length;
        if (offset_in_function < end)
            return (int32_t)value;
    }
    return -1;
}

/* False also for what does not begin a name or lie in the function. */
static bool read_inlined_call(const GoTable *table, const Function *function, uint32_t index,
                              InlinedCall *call)
{
    bool old = table->magic == MAGIC_1_18;
    Cursor fields = bytes_at(table, table->function_data + function->inline_tree);
    fields = skip(fields, (uint64_t)index * (old ? 20 : 16) + (old ? 12 : 4));
    call->name = cursor_u32(&fields);
    call->call_site = cursor_u32(&fields);
    return !fields.overrun && call->call_site < function->end - function->entry && call->name &&
           call->name < cursor_left(&table->names) && table->names.at[call->name - 1] == '\0';
}

static bool inline_trees_make_sense(const GoTable *table)
{
    enum { ENOUGH = 32, MAX_TRIED = 4096 };
    unsigned checked = 0;
    for (uint64_t i = 0; i < MIN(table->function_count, MAX_TRIED) && checked < ENOUGH; i++) {
        Function function;
        InlinedCall call;
        if (!read_function(table, i, &function) || function.inline_tree == UINT32_MAX)
            continue;
        if (!read_inlined_call(table, &function, 0, &call))
            return false;
        checked++;
    }
    return true;
}

/* The runtime's moduledata begins with the addresses of the header and of the names. */
static bool read_module(GoTable *table, const uint64_t start[2])
{
    for (size_t i = table->segment_count; i-- > 0;) {
        const GoSegment *segment = &table->segments[i];
        const uint8_t *found = memmem(segment->bytes, segment->size, start, 2 * sizeof *start);
        if (!found)
            continue;
        uint64_t words[MODULE_WORDS];
        Cursor module = bytes_at(table, segment->address + (uint64_t)(found - segment->bytes));
        cursor_copy(&module, words, sizeof words);
        table->text = words[MODULE_TEXT];
        for (size_t word = MODULE_FIRST_GOFUNC; word < MODULE_WORDS; word++) {
            table->function_data = words[word];
            if (inline_trees_make_sense(table))
                return !module.overrun;
        }
        table->function_data = 0;
        return !module.overrun;
    }
    return false;
}

static bool read_header(GoTable *table, uint64_t address)
{
    const Cursor whole = bytes_at(table, address);
    Cursor header = whole;
    table->magic = cursor_u32(&header);
    header = skip(header, 2);
    table->instruction_size = cursor_u8(&header);
    header = skip(header, 1);
    table->function_count = cursor_u64(&header);
    header = skip(header, 16);
    uint64_t names = cursor_u64(&header);
    table->names = skip(whole, names);
    table->units = skip(whole, cursor_u64(&header));
    table->files = skip(whole, cursor_u64(&header));
    table->values = skip(whole, cursor_u64(&header));
    table->functions = skip(whole, cursor_u64(&header));
    return !header.overrun && table->function_count < cursor_left(&table->functions) / 8 &&
           read_module(table, (uint64_t[]){address, address + names});
}

/* Other linkers than Go's own merge the table's section into another, so it is found by its look.
 */
static bool looks_like_header(const uint8_t bytes[8])
{
    uint32_t magic;
    memcpy(&magic, bytes, sizeof magic);
    return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && !bytes[4] && !bytes[5] &&
           (bytes[6] == 1 || bytes[6] == 4) && bytes[7] == sizeof(uint64_t);
}

GoTable *go_table_new(const GoSegment *segments, size_t count)
{
    GoTable table = {.segment_count = MIN(count, MAX_SEGMENTS)};
    for (size_t i = 0; i < table.segment_count; i++)
        table.segments[i] = segments[i];
    unsigned tried = 0;
    for (size_t i = 0; i < table.segment_count; i++) {
        for (size_t at = 0; at + 8 <= segments[i].size && tried < MAX_HEADERS; at += 8) {
            if (!looks_like_header(segments[i].bytes + at))
                continue;
            if (read_header(&table, segments[i].address + at))
                return g_memdup2(&table, sizeof table);
            tried++;
        }
    }
    return NULL;
}

/* Only the sections that may hold the table or moduledata are read: a program can be huge. */
GoTable *go_table_of_elf(Elf *elf)
{
    static const char *const wanted[] = {".gopclntab",
                                         ".data.rel.ro.gopclntab",
                                         ".data.rel.ro",
                                         ".rodata",
                                         ".noptrdata",
                                         ".go.module",
                                         NULL};
    size_t size;
    size_t names;
    const uint8_t *image = (const uint8_t *)elf_rawfile(elf, &size);
    if (!image || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    GoSegment segments[G_N_ELEMENTS(wanted)] = {0};
    bool is_go = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || header.sh_type != SHT_PROGBITS || header.sh_offset > size ||
            header.sh_size > size - header.sh_offset)
            continue;
        is_go = is_go || strcmp(name, ".go.buildinfo") == 0;
        for (size_t i = 0; wanted[i]; i++) {
            if (strcmp(name, wanted[i]) == 0)
                segments[i] = (GoSegment){header.sh_addr, image + header.sh_offset, header.sh_size};
        }
    }
    size_t count = 0;
    for (size_t i = 0; wanted[i]; i++) {
        if (segments[i].size)
            segments[count++] = segments[i];
    }
    return is_go ? go_table_new(segments, count) : NULL;
}

void go_table_free(GoTable *table)
{
    g_free(table);
}

static const char *text_at(Cursor texts, uint32_t offset)
{
    enum { MAX_NAME = 4096 };
    texts = skip(texts, offset);
    size_t size = MIN(cursor_left(&texts), MAX_NAME);
    return size && *texts.at ? intern((const char *)texts.at, strnlen((const char *)texts.at, size))
                             : NULL;
}

static Frame frame_at(const GoTable *table, const Function *function, uint32_t name,
                      uint64_t offset)
{
    int32_t file = value_at(table, function->files, offset);
    int32_t line = value_at(table, function->lines, offset);
    uint32_t file_name = u32_at(table->units, 4 * ((uint64_t)function->unit + (uint32_t)file));
    return (Frame){.function = text_at(table->names, name),
                   .language = LANGUAGE_GO,
                   .line = (uint32_t)MAX(line, 0),
                   .file = file < 0 ? NULL : text_at(table->files, file_name)};
}

size_t go_table_frames(const GoTable *table, uint64_t address, Frame frames[GO_MAX_INLINED])
{
    Function function;
    if (!find_function(table, address, &function))
        return 0;
    uint64_t offset = address - table->text - function.entry;
    size_t count = 0;
    int32_t index;
    InlinedCall call;
    while ((index = value_at(table, function.inline_indexes, offset)) >= 0 &&
           table->function_data && count < GO_MAX_INLINED - 1 &&
           read_inlined_call(table, &function, (uint32_t)index, &call)) {
        frames[count] = frame_at(table, &function, call.name, offset);
        frames[count++].inlined = true;
        offset = call.call_site;
    }
    Frame *outermost = &frames[count++];
    *outermost = frame_at(table, &function, function.name, offset);
    if (index >= 0) /* the line is that of something inlined, which could not be read */
        *outermost = (Frame){.function = outermost->function, .language = LANGUAGE_GO};
    return outermost->function ? count : 0;
}

int32_t go_table_frame_size(const GoTable *table, uint64_t address)
{
    Function function;
    return find_function(table, address, &function)
               ? value_at(table, function.frame_sizes, address - table->text - function.entry)
               : -1;
}

bool go_is_outermost(const char *function)
{
    static const char *const names[] = {"runtime.goexit", "runtime.rt0_go", "runtime.mstart",
                                        "runtime.mcall", "runtime.morestack"};
    for (size_t i = 0; function && i < G_N_ELEMENTS(names); i++) {
        size_t length = strlen(names[i]);
        if (strncmp(function, names[i], length) == 0 &&
            (!function[length] || strcmp(function + length, ".abi0") == 0))
            return true;
    }
    return false;
}
