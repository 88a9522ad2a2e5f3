#include "symbols/elf_file.h"

#include "base/intern.h"
#include "event/own_frame.h"
#include "symbols/debug_file.h"
#include "symbols/elf_functions.h"
#include "symbols/inferred_rule.h"
#include "symbols/mapped_elf.h"
#include "symbols/plt.h"
#include "symbols/runtime/go_table.h"

#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Of rules, and of frames. A full table is emptied. */
enum { MAX_KEPT_ANSWERS = 1 << 15, RULES_PER_RELEASE = 1024 };

struct ElfFile {
    Elf *elf;
    void *image;      /* the bytes of a file that is in memory */
    GArray *segments; /* GElf_Phdr: the loaded ones */
    BuildId build_id;
    bool is_go;
    char *root;
    const char *path;
    DebugBudget *budget;

    /* Made when first needed: most mapped files are in no stack. */
    Elf *debug, *shared_debug; /* either may be NULL */
    ElfFunctions *functions;
    SourceLines *lines;
    Dwarf_CFI *eh_frame;
    GoTable *go_table;
    bool debug_sought, lines_sought, go_table_sought;
    bool is_over_budget;                /* not all of its DWARF could be indexed */
    GHashTable *rules, *inferred_rules; /* offset -> UnwindRule */
    GHashTable *frames;                 /* offset -> CodeFrames */
};

static bool has_section(Elf *elf, const char *name)
{
    GElf_Shdr header;
    return elf_section_named(elf, name, &header);
}

static ElfFile *adopt(Elf *elf, void *image)
{
    ElfFile *file = g_new(ElfFile, 1);
    *file = (ElfFile){elf, image, g_array_new(false, false, sizeof(GElf_Phdr))};
    GElf_Phdr segment;
    for (int i = 0; elf_kind(elf) == ELF_K_ELF && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            g_array_append_val(file->segments, segment);
    }
    if (file->segments->len == 0) {
        elf_file_free(file);
        return NULL;
    }
    file->build_id = build_id_of_elf(elf);
    file->is_go = has_section(elf, ".go.buildinfo") || has_section(elf, ".gopclntab");
    mapped_elf_release(elf);
    return file;
}

ElfFile *elf_file_open(const char *path)
{
    Elf *elf = mapped_elf_open(path);
    return elf ? adopt(elf, NULL) : NULL;
}

ElfFile *elf_file_of_own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    void *image = g_memdup2(header, size);
    elf_version(EV_CURRENT);
    return adopt(elf_memory(image, size), image);
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    g_clear_pointer(&file->rules, g_hash_table_unref);
    g_clear_pointer(&file->inferred_rules, g_hash_table_unref);
    g_clear_pointer(&file->frames, g_hash_table_unref);
    go_table_free(file->go_table);
    dwarf_cfi_end(file->eh_frame);
    source_lines_free(file->lines);
    elf_functions_free(file->functions);
    mapped_elf_close(file->shared_debug);
    mapped_elf_close(file->debug);
    mapped_elf_close(file->elf);
    g_array_unref(file->segments);
    g_free(file->image);
    g_free(file->root);
    g_free(file);
}

ElfFile *elf_file_renew(ElfFile *file, const char *path, DebugBudget *budget)
{
    ElfFile *fresh = g_new(ElfFile, 1);
    *fresh = (ElfFile){.elf = g_steal_pointer(&file->elf),
                       .image = g_steal_pointer(&file->image),
                       .segments = g_array_ref(file->segments),
                       .build_id = file->build_id,
                       .is_go = file->is_go};
    elf_file_set_origin(fresh, file->root, path, budget);
    elf_file_free(file);
    mapped_elf_release(fresh->elf);
    return fresh;
}

static size_t count_answers(GHashTable *table)
{
    return table ? g_hash_table_size(table) : 0;
}

/* libdw finds the search table only if it comes first, which it does not in gold's files. Without
 * it, libdw keeps every entry that it passes. */
static size_t unwind_table_bytes(const ElfFile *file)
{
    enum { GROWTH = 3 };
    GElf_Shdr entries, search_table;
    if (!file->eh_frame || !elf_section_named(file->elf, ".eh_frame", &entries))
        return 0;
    bool is_searched = elf_section_named(file->elf, ".eh_frame_hdr", &search_table) &&
                       search_table.sh_offset < entries.sh_offset;
    return is_searched ? 0 : GROWTH * MIN(entries.sh_size, UINT32_MAX);
}

size_t elf_file_bytes(const ElfFile *file)
{
    enum { BYTES_PER_ANSWER = 256 }; /* with what libdw keeps of it */
    return (file->functions ? elf_functions_bytes(file->functions) : 0) +
           (file->lines ? source_lines_bytes(file->lines) : 0) + unwind_table_bytes(file) +
           BYTES_PER_ANSWER * (count_answers(file->rules) + count_answers(file->inferred_rules) +
                               count_answers(file->frames));
}

void elf_file_set_origin(ElfFile *file, const char *root, const char *path, DebugBudget *budget)
{
    file->root = g_strdup(root);
    file->path = path;
    file->budget = budget;
}

BuildId elf_file_build_id(const ElfFile *file)
{
    return file->build_id;
}

Elf *elf_file_elf(const ElfFile *file)
{
    return file->elf;
}

bool elf_file_is_go(const ElfFile *file)
{
    return file->is_go;
}

/* Two segments may share a page of the file; code is in the executable one. */
bool elf_file_address(const ElfFile *file, uint64_t offset, uint64_t *address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static bool has_dwarf(Elf *elf)
{
    return has_section(elf, ".debug_info") || has_section(elf, ".zdebug_info") ||
           has_section(elf, ".debug_frame");
}

/* The debug file if there is one, else the file itself. Servers are asked only for want of names.
 */
static Elf *fullest_elf(ElfFile *file)
{
    if (!file->debug_sought) {
        bool has_names = has_section(file->elf, ".symtab");
        DebugQuery query = {file->root, file->path,
                            has_names || file->is_go ? NULL : &file->budget->downloads};
        if (!has_names || !has_dwarf(file->elf))
            file->debug = debug_file_open(file->elf, &query);
        file->debug_sought = true;
    }
    return file->debug ? file->debug : file->elf;
}

static SourceLines *lines_of(ElfFile *file)
{
    if (file->lines_sought)
        return file->lines;
    file->lines_sought = true;
    Elf *elf = fullest_elf(file);
    file->shared_debug = debug_file_open_shared(
        elf, &(DebugQuery){file->root, file->path, &file->budget->downloads});
    /* Without the shared file libdw would seek it by itself, and open whatever a path names. */
    uint64_t refusals = file->budget->dwarf.refusals;
    if (has_dwarf(elf) && (file->shared_debug || !has_section(elf, ".gnu_debugaltlink")))
        file->lines = source_lines_new(elf, file->shared_debug, &file->budget->dwarf);
    file->is_over_budget = file->budget->dwarf.refusals > refusals;
    return file->lines;
}

static ElfFunctions *functions_of(ElfFile *file)
{
    if (!file->functions)
        file->functions = elf_functions_new(file->elf, fullest_elf(file));
    return file->functions;
}

const char *elf_file_variable(ElfFile *file, uint64_t offset, uint64_t distance)
{
    const GElf_Phdr *segments = (const GElf_Phdr *)file->segments->data;
    const GElf_Phdr *last = &segments[file->segments->len - 1];
    for (const GElf_Phdr *code = segments; code <= last; code++) {
        uint64_t address = code->p_vaddr - code->p_offset + offset + distance;
        if (code->p_flags & PF_X && offset < code->p_offset + code->p_filesz)
            return address < last->p_vaddr + last->p_memsz
                       ? elf_variable_name(functions_of(file), address)
                       : NULL;
    }
    return NULL;
}

static const GoTable *go_table_of(ElfFile *file)
{
    if (file->is_go && !file->go_table_sought) {
        file->go_table = go_table_of_elf(file->elf);
        file->go_table_sought = true;
        mapped_elf_release(file->elf);
    }
    return file->go_table;
}

int32_t elf_file_go_frame_size(ElfFile *file, uint64_t offset)
{
    uint64_t address;
    return go_table_of(file) && elf_file_address(file, offset, &address)
               ? go_table_frame_size(file->go_table, address)
               : -1;
}

/* 0 for code that is not Go's. */
static uint32_t find_go_frames(ElfFile *file, uint64_t address, Frame frames[MAX_FRAMES_AT_ADDRESS])
{
    G_STATIC_ASSERT((int)GO_MAX_INLINED <= (int)MAX_FRAMES_AT_ADDRESS);
    Frame found[GO_MAX_INLINED];
    size_t count = go_table_of(file) ? go_table_frames(file->go_table, address, found) : 0;
    for (size_t i = 0; i < count; i++) {
        frames[i] = found[count - 1 - i];
        frames[i].module = file->path;
    }
    return (uint32_t)count;
}

/* Every linker calls a program's entry point _start. A library may have one that means nothing. */
static void place_unnamed(ElfFile *file, uint64_t address, Frame *frame)
{
    uint64_t start = elf_function_start(file->functions, address);
    GElf_Ehdr header;
    frame->offset -= address - start;
    if (gelf_getehdr(file->elf, &header) && start == header.e_entry &&
        elf_file_unwind_rule(file, frame->offset + (address - start))->kind == RULE_OUTERMOST)
        frame->function = intern_string("_start");
}

static uint32_t find_frames(ElfFile *file, uint64_t address, Frame frames[MAX_FRAMES_AT_ADDRESS])
{
    uint32_t go_count = find_go_frames(file, address, frames);
    /* A symbol's name is the one that perf shows, such as runtime.futex.abi0. */
    const char *symbol = elf_function_name(functions_of(file), address);
    if (symbol)
        frames[0].function = symbol;
    if (go_count)
        return go_count;
    if (!frames[0].function)
        frames[0].function = plt_stub_name(file->elf, file->functions, address);
    /* A runtime's lines tell of nothing to change, and are slow to unpack. */
    SourceLines *lines = is_runtime_module(file->path) || file->is_go ? NULL : lines_of(file);
    uint64_t refusals = file->budget->dwarf.refusals;
    uint32_t count = lines ? source_lines_expand(lines, address, frames) : 1;
    if (!frames[0].file && (file->is_over_budget || file->budget->dwarf.refusals > refusals))
        frames[0].why_missing =
            intern_string("its debug information is more than whywait keeps in memory");
    if (!frames[0].function)
        place_unnamed(file, address, &frames[0]);
    return count;
}

static const char *why_missing(const ElfFile *file)
{
    const char *failure = file->budget->downloads.failure;
    if (!elf_functions_are_stripped(file->functions))
        return intern_string("the symbol table leaves them out; build without stripping");
    return failure ? intern_printf("stripped, and debuginfod did not help: %s", failure)
                   : intern_string("stripped; install debug symbols, or set DEBUGINFOD_URLS");
}

static void *kept_answer(GHashTable **table, uint64_t offset)
{
    if (!*table)
        *table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *answer = g_hash_table_lookup(*table, GSIZE_TO_POINTER(offset));
    if (!answer && g_hash_table_size(*table) == MAX_KEPT_ANSWERS)
        g_hash_table_remove_all(*table);
    return answer;
}

const CodeFrames *elf_file_frames(ElfFile *file, uint64_t offset)
{
    CodeFrames *code = kept_answer(&file->frames, offset);
    if (code)
        return code;
    Frame frames[MAX_FRAMES_AT_ADDRESS];
    frames[0] = (Frame){.module = file->path, .offset = offset};
    uint64_t address;
    bool is_code = elf_file_address(file, offset, &address);
    uint32_t count = is_code ? find_frames(file, address, frames) : 1;
    if (is_code && !frames[0].function && elf_function_follows(file->functions, address)) {
        frames[0] = (Frame){.module = file->path, .offset = offset + 1};
        count = find_frames(file, address + 1, frames);
    }
    if (is_code && !frames[0].function && file->path[0] == '/')
        frames[0].why_missing = why_missing(file);
    code = g_malloc(sizeof *code + count * sizeof *frames);
    code->count = count;
    memcpy(code->frames, frames, count * sizeof *frames);
    g_hash_table_insert(file->frames, GSIZE_TO_POINTER(offset), code);
    return code;
}

/* Go's own rules, in .debug_frame, do not lead across its changes of stack. Its frame pointers do.
 */
Dwarf_Frame *elf_file_general_rule(ElfFile *file, uint64_t offset)
{
    uint64_t address;
    Dwarf_Frame *rule;
    if (!elf_file_address(file, offset, &address))
        return NULL;
    if (!file->eh_frame)
        file->eh_frame = dwarf_getcfi_elf(file->elf);
    if (file->eh_frame && dwarf_cfi_addrframe(file->eh_frame, address, &rule) == 0)
        return rule;
    if (file->is_go || !has_section(fullest_elf(file), ".debug_frame") || !lines_of(file))
        return NULL;
    Dwarf_CFI *table = source_lines_unwind_table(file->lines);
    return table && dwarf_cfi_addrframe(table, address, &rule) == 0 ? rule : NULL;
}

/* No call returns from between two functions to the start of the second. But that is the return
 * address that makecontext() gives a coroutine. */
static RuleKind kind_without_rule(ElfFile *file, uint64_t offset)
{
    uint64_t address;
    return !file->is_go && elf_file_address(file, offset, &address) &&
                   elf_function_follows(functions_of(file), address)
               ? RULE_OUTERMOST
               : RULE_NONE;
}

const UnwindRule *elf_file_unwind_rule(ElfFile *file, uint64_t offset)
{
    UnwindRule *rule = kept_answer(&file->rules, offset);
    if (rule)
        return rule;
    Dwarf_Frame *general = elf_file_general_rule(file, offset);
    rule = g_new(UnwindRule, 1);
    *rule = general ? unwind_rule_from(general) : (UnwindRule){kind_without_rule(file, offset)};
    free(general);
    g_hash_table_insert(file->rules, GSIZE_TO_POINTER(offset), rule);
    if (g_hash_table_size(file->rules) % RULES_PER_RELEASE == 0) {
        g_clear_pointer(&file->eh_frame, dwarf_cfi_end); /* it keeps all that it has parsed */
        mapped_elf_release(file->elf);
    }
    return rule;
}

const UnwindRule *elf_file_inferred_rule(ElfFile *file, uint64_t offset, bool is_return)
{
    UnwindRule *rule = kept_answer(&file->inferred_rules, offset);
    if (rule)
        return rule;
    size_t size;
    const uint8_t *bytes = (const uint8_t *)elf_rawfile(file->elf, &size);
    GElf_Ehdr header;
    bool is_x86 = bytes && gelf_getehdr(file->elf, &header) && header.e_machine == EM_X86_64;
    rule = g_new(UnwindRule, 1);
    *rule = is_x86 && !file->is_go ? infer_unwind_rule(bytes, size, offset + is_return, is_return)
                                   : (UnwindRule){RULE_NONE};
    g_hash_table_insert(file->inferred_rules, GSIZE_TO_POINTER(offset), rule);
    return rule;
}
