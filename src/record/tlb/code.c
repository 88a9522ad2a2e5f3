#include "record/tlb/code.h"

#include "base/cursor.h"

#include <Zydis/Zydis.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    uint64_t address, offset;
    const uint8_t *bytes;
    size_t size;
} Section;

typedef struct {
    uint64_t start, end;
    const char *name;
    bool exported;
    Function *decoded;
} Entry;

struct Code {
    int fd;
    char *path, *origin;
    Dwfl *dwfl;
    bool fixed_addresses; /* not position-independent, so an immediate can be an address */
    Section text, constants;
    GArray *entries;     /* Entry, by address */
    GHashTable *by_name; /* name without a clone's suffix -> address, or 0 if there are several */
};

static Section find_section(Elf *elf, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return (Section){0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(elf, names, header.sh_name), name) != 0)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf)
            return (Section){header.sh_addr, header.sh_offset, data->d_buf, data->d_size};
    }
    return (Section){0};
}

static Cursor section_from(const Section *section, uint64_t address)
{
    Cursor cursor = cursor_over(section->bytes, section->size, false);
    cursor_take(&cursor, address - section->address);
    return cursor;
}

/* 0 unless the frame description at `address` agrees that its function begins at `start`. */
static uint32_t described_size(const Section *frames, uint64_t address, uint64_t start)
{
    enum { LENGTH_AND_CIE = 8 };
    Cursor description = section_from(frames, address + LENGTH_AND_CIE);
    uint64_t described = address + LENGTH_AND_CIE + (int32_t)cursor_u32(&description);
    uint32_t size = cursor_u32(&description);
    return described == start ? size : 0;
}

/* Stripping leaves the unwind table, which bounds every function. */
static void read_unwind_table(Code *code, Elf *elf)
{
    static const uint8_t usual_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    Section index = find_section(elf, ".eh_frame_hdr");
    Section frames = find_section(elf, ".eh_frame");
    Cursor table = section_from(&index, index.address);
    const uint8_t *encodings = cursor_take(&table, sizeof usual_encodings);
    if (!encodings || memcmp(encodings, usual_encodings, sizeof usual_encodings) != 0)
        return;
    cursor_u32(&table); /* where .eh_frame is */
    uint64_t free_from = code->text.address;
    for (uint32_t left = cursor_u32(&table); left && cursor_left(&table); left--) {
        Entry entry = {.start = index.address + (int32_t)cursor_u32(&table)};
        uint64_t description = index.address + (int32_t)cursor_u32(&table);
        entry.end = entry.start + described_size(&frames, description, entry.start);
        if (entry.start >= free_from && entry.end > entry.start &&
            entry.end - code->text.address <= code->text.size) {
            g_array_append_val(code->entries, entry);
            free_from = entry.end;
        }
    }
}

static int compare_to_entry(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Entry *entry = element;
    return address < entry->start ? -1 : address >= entry->end;
}

static Entry *entry_holding(const Code *code, uint64_t address)
{
    if (!code->entries->len)
        return NULL;
    return bsearch(&address, code->entries->data, code->entries->len, sizeof(Entry),
                   compare_to_entry);
}

static Entry *entry_starting(const Code *code, uint64_t address)
{
    Entry *entry = entry_holding(code, address);
    return entry && entry->start == address ? entry : NULL;
}

static void name_entry(Code *code, Entry *entry, const char *name, bool exported)
{
    entry->name = name;
    entry->exported |= exported;
    if (strstr(name, ".cold"))
        return;
    char *stem = g_strndup(name, strcspn(name, "."));
    void *earlier;
    bool ambiguous = g_hash_table_lookup_extended(code->by_name, stem, NULL, &earlier) &&
                     GPOINTER_TO_SIZE(earlier) != entry->start;
    g_hash_table_insert(code->by_name, stem, GSIZE_TO_POINTER(ambiguous ? 0 : entry->start));
}

static void read_symbols(Code *code, Dwfl_Module *module)
{
    int count = dwfl_module_getsymtab(module);
    for (int i = 0; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        Entry *entry = entry_starting(code, address);
        if (entry)
            name_entry(code, entry, name, GELF_ST_BIND(symbol.st_info) != STB_LOCAL);
    }
}

static bool load(Code *code, const char *path, GError **error)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* A debug file may lie beside the executable, to which /proc/PID/exe only links. */
    char *real_path = realpath(path, NULL);
    code->origin = real_path ? real_path : g_strdup(path);
    code->dwfl = dwfl_begin(&callbacks);
    int copy = fcntl(code->fd, F_DUPFD_CLOEXEC, 0);
    Dwfl_Module *module = dwfl_report_elf(code->dwfl, "qemu", code->origin, copy, 0, true);
    if (!module)
        close(copy);
    dwfl_report_end(code->dwfl, NULL, NULL);
    GElf_Addr bias;
    GElf_Ehdr header;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    if (elf && gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64) {
        code->fixed_addresses = header.e_type == ET_EXEC;
        code->text = find_section(elf, ".text");
        code->constants = find_section(elf, ".rodata");
        read_unwind_table(code, elf);
        read_symbols(code, module);
        return true;
    }
    return fail(error, "it is not QEMU, nor any other x86-64 executable");
}

Code *code_open(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        (void)fail(error, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(Code) code = g_new(Code, 1);
    *code = (Code){
        .fd = fd,
        .path = g_strdup_printf("/proc/self/fd/%d", fd),
        .entries = g_array_new(false, false, sizeof(Entry)),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return load(code, path, error) ? g_steal_pointer(&code) : NULL;
}

static void function_free(Function *function)
{
    g_array_unref(function->links);
    g_array_unref(function->int_reads);
    g_free(function);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Function, function_free)

void code_free(Code *code)
{
    for (guint i = 0; i < code->entries->len; i++)
        g_clear_pointer(&g_array_index(code->entries, Entry, i).decoded, function_free);
    g_array_unref(code->entries);
    g_hash_table_unref(code->by_name);
    dwfl_end(code->dwfl);
    close(code->fd);
    g_free(code->path);
    g_free(code->origin);
    g_free(code);
}

const char *code_path(const Code *code)
{
    return code->path;
}

const char *code_origin(const Code *code)
{
    return code->origin;
}

bool code_has_text(const Code *code, const char *text)
{
    return code->constants.size &&
           memmem(code->constants.bytes, code->constants.size, text, strlen(text));
}

uint64_t code_file_offset(const Code *code, uint64_t address)
{
    return address - code->text.address + code->text.offset;
}

uint64_t code_find(const Code *code, const char *name)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(code->by_name, name));
}

const char *code_name(const Code *code, uint64_t start)
{
    const Entry *entry = entry_starting(code, start);
    return entry ? entry->name : NULL;
}

bool code_is_exported(const Code *code, uint64_t start)
{
    const Entry *entry = entry_starting(code, start);
    return entry && entry->exported;
}

uint64_t code_function_start(const Code *code, uint64_t address)
{
    const Entry *entry = entry_holding(code, address);
    return entry ? entry->start : 0;
}

static void note_link(const Code *code, Function *function, uint64_t target, LinkKind kind)
{
    Link link = {target, kind};
    if (target != function->start && entry_starting(code, target))
        g_array_append_val(function->links, link);
}

static void note_int_read(Function *function, const ZydisDecodedOperand *operand)
{
    ZydisRegister base = operand->mem.base;
    if (operand->size != 32 || !(operand->actions & ZYDIS_OPERAND_ACTION_READ) ||
        base == ZYDIS_REGISTER_RSP || base == ZYDIS_REGISTER_RBP || base == ZYDIS_REGISTER_RIP ||
        base == ZYDIS_REGISTER_NONE)
        return;
    int64_t displacement = operand->mem.disp.value;
    for (guint i = 0; i < function->int_reads->len; i++) {
        if (g_array_index(function->int_reads, int64_t, i) == displacement)
            return;
    }
    g_array_append_val(function->int_reads, displacement);
}

static void note_operand(const Code *code, Function *function, uint64_t address,
                         const ZydisDecodedInstruction *instruction,
                         const ZydisDecodedOperand *operand)
{
    ZyanU64 target = 0;
    bool has_target =
        ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(instruction, operand, address, &target));
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && has_target) {
        bool call = instruction->meta.category == ZYDIS_CATEGORY_CALL;
        function->loops |= !call && target >= function->start && target <= address;
        note_link(code, function, target, call ? LINK_CALL : LINK_JUMP);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && code->fixed_addresses) {
        note_link(code, function, operand->imm.value.u, LINK_ADDRESS);
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_LEA && has_target) {
        note_link(code, function, target, LINK_ADDRESS);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
               instruction->mnemonic != ZYDIS_MNEMONIC_NOP) {
        note_int_read(function, operand);
    }
}

static Function *decode(const Code *code, const Entry *entry)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    g_autoptr(Function) function = g_new(Function, 1);
    *function = (Function){entry->start, entry->end, g_array_new(false, false, sizeof(Link)),
                           g_array_new(false, false, sizeof(int64_t))};
    for (uint64_t at = entry->start; at < entry->end;) {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, section_from(&code->text, at).at,
                                                 entry->end - at, &instruction, operands)))
            return NULL;
        if (at == entry->start)
            function->starts_with_push = instruction.mnemonic == ZYDIS_MNEMONIC_PUSH;
        function->branches |= instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
        for (int i = 0; i < instruction.operand_count_visible; i++)
            note_operand(code, function, at, &instruction, &operands[i]);
        at += instruction.length;
    }
    return g_steal_pointer(&function);
}

const Function *code_decode(Code *code, uint64_t start)
{
    Entry *entry = entry_starting(code, start);
    if (entry && !entry->decoded)
        entry->decoded = decode(code, entry);
    return entry ? entry->decoded : NULL;
}
