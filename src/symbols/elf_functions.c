#include "symbols/elf_functions.h"

#include "base/cursor.h"
#include "base/intern.h"
#include "symbols/demangle.h"
#include "symbols/mapped_elf.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <glib.h>
#include <inttypes.h>

/* The tables that are gone through may be far larger than the index that is made of them. */
enum { ENTRIES_PER_RELEASE = 1 << 15 };

/* A large program has a million functions, so their names stay in the file until one is needed. */
typedef struct {
    uint64_t start;
    uint32_t size;
    uint32_t symbol : 31;    /* its index */
    uint32_t open_ended : 1; /* it has no size of its own, and `size` reaches its section's end */
} Extent;

struct ElfFunctions {
    Elf *elf, *symbols;
    /* libdwfl also finds symbols in .gnu_debugdata, and in a file with no section headers. */
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias;   /* from the file's addresses to the session's */
    GArray *named;     /* Extent, ascending */
    GArray *unwound;   /* Extent, ascending: those of .eh_frame; read when first needed */
    GArray *variables; /* likewise */
    bool stripped;
};

static int hand_over_elf(G_GNUC_UNUSED Dwfl_Module *module, void **data,
                         G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                         G_GNUC_UNUSED char **path, Elf **elf)
{
    *elf = elf_begin(-1, ELF_C_READ_MMAP, *data); /* one more reference */
    return -1;
}

/* libdw's own search would open whatever a path names. */
static int find_no_debug_file(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                              G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                              G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const char *link,
                              G_GNUC_UNUSED GElf_Word crc, G_GNUC_UNUSED char **found)
{
    return -1;
}

static void open_module(ElfFunctions *functions)
{
    static const Dwfl_Callbacks callbacks = {hand_over_elf, find_no_debug_file};
    GElf_Ehdr header;
    /* libdwfl would relocate an object file, by writing to it. */
    if (!gelf_getehdr(functions->symbols, &header) || header.e_type == ET_REL)
        return;
    functions->session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_module(functions->session, "", 0, INT64_MAX);
    dwfl_report_end(functions->session, NULL, NULL);
    void **data;
    if (!dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        return;
    *data = functions->symbols;
    if (dwfl_module_getelf(module, &functions->bias))
        functions->module = module;
}

static void add_symbol(ElfFunctions *functions, int index)
{
    GElf_Sym symbol;
    GElf_Addr address;
    GElf_Word section_index;
    Elf *elf;
    Dwarf_Addr bias;
    const char *name = dwfl_module_getsym_info(functions->module, index, &symbol, &address,
                                               &section_index, &elf, &bias);
    if (!name || !symbol.st_name || section_index == SHN_UNDEF)
        return;
    int type = GELF_ST_TYPE(symbol.st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    uint64_t size = symbol.st_size;
    if (!is_function || size == 0) { /* hand-written code often has no type or size */
        GElf_Shdr section;
        if ((!is_function && (type != STT_NOTYPE || name[0] == '$')) ||
            !gelf_getshdr(elf_getscn(elf, section_index), &section) ||
            !(section.sh_flags & SHF_EXECINSTR) ||
            address - bias - section.sh_addr >= section.sh_size)
            return;
        if (size == 0)
            size = section.sh_addr + section.sh_size + bias - address;
    }
    GElf_Ehdr header;
    if (address & 1 && gelf_getehdr(elf, &header) && header.e_machine == EM_ARM)
        address--; /* Thumb */
    Extent extent = {address - functions->bias, (uint32_t)MIN(size, UINT32_MAX), (uint32_t)index,
                     symbol.st_size == 0};
    g_array_append_val(functions->named, extent);
}

static int by_start(const void *left, const void *right)
{
    const Extent *a = left;
    const Extent *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->open_ended - b->open_ended;
}

/* A label inside a function of known size is no function. */
static void drop_labels(GArray *sorted)
{
    Extent *extents = (Extent *)sorted->data;
    guint kept = 0;
    for (guint i = 0; i < sorted->len; i++) {
        const Extent *last = kept ? &extents[kept - 1] : NULL;
        if (!last || !extents[i].open_ended || last->open_ended ||
            extents[i].start - last->start >= last->size)
            extents[kept++] = extents[i];
    }
    g_array_set_size(sorted, kept);
}

ElfFunctions *elf_functions_new(Elf *elf, Elf *symbols)
{
    ElfFunctions *functions = g_new(ElfFunctions, 1);
    GElf_Shdr header;
    *functions = (ElfFunctions){elf, symbols, .named = g_array_new(false, false, sizeof(Extent)),
                                .stripped = !elf_section_named(symbols, ".symtab", &header)};
    open_module(functions);
    for (int i = 1, count = dwfl_module_getsymtab(functions->module); i < count; i++) {
        add_symbol(functions, i);
        if (i % ENTRIES_PER_RELEASE == 0)
            mapped_elf_release(symbols);
    }
    g_array_sort(functions->named, by_start);
    drop_labels(functions->named);
    mapped_elf_release(symbols);
    return functions;
}

void elf_functions_free(ElfFunctions *functions)
{
    if (!functions)
        return;
    dwfl_end(functions->session);
    g_array_unref(functions->named);
    g_clear_pointer(&functions->unwound, g_array_unref);
    g_clear_pointer(&functions->variables, g_array_unref);
    g_free(functions);
}

size_t elf_functions_bytes(const ElfFunctions *functions)
{
    return sizeof(Extent) *
           (functions->named->len + (functions->unwound ? functions->unwound->len : 0) +
            (functions->variables ? functions->variables->len : 0));
}

bool elf_functions_are_stripped(const ElfFunctions *functions)
{
    return functions->stripped;
}

/* Compilers write an FDE's start as four bytes relative to itself. The CIE's last byte says so. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
    return strchr(cie->augmentation, 'R') && cie->augmentation_data_size &&
           cie->augmentation_data[cie->augmentation_data_size - 1] ==
               (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static GArray *read_unwound_extents(Elf *elf)
{
    GArray *extents = g_array_new(false, false, sizeof(Extent));
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_section_named(elf, ".eh_frame", &header), NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    bool swapped = (identity[EI_DATA] == ELFDATA2LSB) != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
    g_autoptr(GHashTable) usual_cies = g_hash_table_new(NULL, NULL);
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         data && data->d_buf && dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            if (has_usual_encoding(&entry.cie))
                g_hash_table_add(usual_cies, GSIZE_TO_POINTER(at));
            continue;
        }
        Cursor fields =
            cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start), swapped);
        uint64_t here = header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        Extent extent = {here + (uint64_t)(int32_t)cursor_u32(&fields)};
        extent.size = cursor_u32(&fields);
        if (!extent.size ||
            !g_hash_table_contains(usual_cies, GSIZE_TO_POINTER(entry.fde.CIE_pointer)))
            continue;
        g_array_append_val(extents, extent);
        if (extents->len % ENTRIES_PER_RELEASE == 0)
            mapped_elf_release(elf);
    }
    g_array_sort(extents, by_start);
    mapped_elf_release(elf);
    return extents;
}

/* The last that starts at or before `address`, or NULL. */
static const Extent *last_up_to(const GArray *sorted, uint64_t address)
{
    guint low = 0;
    for (guint high = sorted->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(sorted, Extent, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &g_array_index(sorted, Extent, low - 1) : NULL;
}

static const Extent *last_unwound_up_to(ElfFunctions *functions, uint64_t address)
{
    if (!functions->unwound)
        functions->unwound = read_unwound_extents(functions->elf);
    return last_up_to(functions->unwound, address);
}

static bool covers(const Extent *extent, uint64_t address)
{
    return extent && address - extent->start < extent->size;
}

uint64_t elf_function_start(ElfFunctions *functions, uint64_t address)
{
    const Extent *extent = last_unwound_up_to(functions, address);
    return covers(extent, address) ? extent->start : address;
}

bool elf_function_follows(ElfFunctions *functions, uint64_t address)
{
    return !covers(last_unwound_up_to(functions, address), address) &&
           covers(last_unwound_up_to(functions, address + 1), address + 1);
}

/* A symbol with no size must not lend its name to the functions after it that have lost theirs. */
static bool reaches(ElfFunctions *functions, const Extent *symbol, uint64_t address)
{
    if (!symbol->open_ended || address == symbol->start)
        return covers(symbol, address);
    const Extent *function = last_unwound_up_to(functions, address);
    if (function && function->start > symbol->start)
        return false;
    return covers(symbol, address) && (covers(function, address) || !functions->stripped);
}

/* Of aliases, people know `write` better than `__GI___libc_write`. The lowest is the best. */
static size_t alias_rank(const char *name, const GElf_Sym *symbol)
{
    bool local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    return MIN(strspn(name, "_"), 7) << 17 | (size_t)local << 16 | MIN(strcspn(name, "@"), 0xffff);
}

/* The best name of the symbols that start with `last`, and that reach `address`. */
static const char *best_alias(ElfFunctions *functions, const GArray *sorted, const Extent *last,
                              uint64_t address)
{
    enum { MAX_ALIASES = 256 };
    size_t count = last ? MIN((size_t)(last - (const Extent *)sorted->data) + 1, MAX_ALIASES) : 0;
    const char *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (size_t i = 0; i < count && (last - i)->start == last->start; i++) {
        GElf_Sym symbol;
        GElf_Addr ignored;
        const char *name = dwfl_module_getsym_info(functions->module, (last - i)->symbol, &symbol,
                                                   &ignored, NULL, NULL, NULL);
        if (name && name[0] && alias_rank(name, &symbol) <= best_rank &&
            reaches(functions, last - i, address)) {
            best = name;
            best_rank = alias_rank(name, &symbol);
        }
    }
    g_autofree char *unversioned = best ? g_strndup(best, strcspn(best, "@")) : NULL;
    return unversioned ? demangle(unversioned) : NULL;
}

const char *elf_function_name(ElfFunctions *functions, uint64_t address)
{
    return best_alias(functions, functions->named, last_up_to(functions->named, address), address);
}

static GArray *read_variables(const ElfFunctions *functions)
{
    GArray *variables = g_array_new(false, false, sizeof(Extent));
    for (int i = 1, count = dwfl_module_getsymtab(functions->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        if (!dwfl_module_getsym_info(functions->module, i, &symbol, &address, NULL, NULL, NULL) ||
            GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || !symbol.st_size)
            continue;
        Extent extent = {address - functions->bias, (uint32_t)MIN(symbol.st_size, UINT32_MAX),
                         (uint32_t)i};
        g_array_append_val(variables, extent);
    }
    g_array_sort(variables, by_start);
    mapped_elf_release(functions->symbols);
    return variables;
}

const char *elf_variable_name(ElfFunctions *functions, uint64_t address)
{
    if (!functions->variables)
        functions->variables = read_variables(functions);
    const Extent *variable = last_up_to(functions->variables, address);
    const char *name = best_alias(functions, functions->variables, variable, address);
    /* One that is no larger than a lock is the lock, whichever of its words is the futex. */
    return name && address > variable->start && variable->size > sizeof(pthread_rwlock_t)
               ? intern_printf("%s+0x%" PRIx64, name, address - variable->start)
               : name;
}
