#include "symbols/elf_file.h"

#include "symbols/debug_file.h"
#include "symbols/files.h"
#include "symbols/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

struct ElfFile {
    Elf *elf;
    void *image;      /* the bytes of a file that is in memory */
    GArray *segments; /* GElf_Phdr: the loaded ones */
    BuildId build_id;
    char *root, *path;

    /* Made when first needed: most mapped files are in no stack. */
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr bias; /* from the file's addresses to the session's */
    bool debug_sought;
    SymbolTable *functions;
    GHashTable *rules; /* offset -> Dwarf_Frame, or NULL */
};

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
    return file;
}

ElfFile *elf_file_open(const char *path)
{
    int fd = open_regular_file(path, 0);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return adopt(elf, NULL);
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
    symbol_table_free(file->functions);
    dwfl_end(file->session);
    elf_end(file->elf);
    g_array_unref(file->segments);
    g_free(file->image);
    g_free(file->root);
    g_free(file->path);
    g_free(file);
}

void elf_file_set_origin(ElfFile *file, const char *root, const char *path)
{
    file->root = g_strdup(root);
    file->path = g_strdup(path);
}

BuildId elf_file_build_id(const ElfFile *file)
{
    return file->build_id;
}

static int hand_over_elf(G_GNUC_UNUSED Dwfl_Module *module, void **data,
                         G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                         G_GNUC_UNUSED char **path, Elf **elf)
{
    ElfFile *file = *data;
    *elf = g_steal_pointer(&file->elf);
    return -1;
}

/* libdw's own search would ask debuginfod servers, and open whatever a path names. */
static int find_debug_file(G_GNUC_UNUSED Dwfl_Module *module, void **data,
                           G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                           G_GNUC_UNUSED const char *path, const char *link, GElf_Word crc,
                           G_GNUC_UNUSED char **found)
{
    ElfFile *file = *data;
    if (file->debug_sought) /* now it wants dwz's shared file, which has nothing that we use */
        return -1;
    file->debug_sought = true;
    return debug_file_open(&(DebugQuery){file->root, file->path, file->build_id, link, crc});
}

static Dwfl_Module *module_of(ElfFile *file)
{
    static const Dwfl_Callbacks callbacks = {hand_over_elf, find_debug_file};
    if (file->session)
        return file->module;
    file->session = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_module(file->session, "", 0, INT64_MAX);
    dwfl_report_end(file->session, NULL, NULL);
    void **data;
    if (!dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL))
        return NULL;
    *data = file;
    if (dwfl_module_getelf(module, &file->bias))
        file->module = module;
    return file->module;
}

/* Two segments may share a page of the file; code is in the executable one. */
static bool address_of(const ElfFile *file, uint64_t offset, Dwarf_Addr *address)
{
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz) {
            *address = offset - segment->p_offset + segment->p_vaddr + file->bias;
            return true;
        }
    }
    return false;
}

/* Of aliases, people know `write` better than `__GI___libc_write`. */
static int32_t alias_rank(const char *name, size_t length, const GElf_Sym *symbol)
{
    bool local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL;
    return (int32_t)(MIN(strspn(name, "_"), 7) << 17 | (size_t)local << 16 | MIN(length, 0xffff));
}

static void add_function(ElfFile *file, int index)
{
    GElf_Sym symbol;
    GElf_Addr address;
    GElf_Word section_index;
    Elf *elf;
    Dwarf_Addr bias;
    const char *name = dwfl_module_getsym_info(file->module, index, &symbol, &address,
                                               &section_index, &elf, &bias);
    if (!name || !name[0] || name[0] == '$' || section_index == SHN_UNDEF)
        return;
    int type = GELF_ST_TYPE(symbol.st_info);
    bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
    uint64_t end = address + symbol.st_size;
    if (!is_function || symbol.st_size == 0) { /* hand-written code often has no type or size */
        GElf_Shdr section;
        if ((!is_function && type != STT_NOTYPE) ||
            !gelf_getshdr(elf_getscn(elf, section_index), &section) ||
            !(section.sh_flags & SHF_EXECINSTR))
            return;
        if (symbol.st_size == 0)
            end = section.sh_addr + section.sh_size + bias;
    }
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_machine == EM_ARM)
        address &= ~(GElf_Addr)1; /* Thumb */
    size_t length = strcspn(name, "@");
    Symbol function = {
        address, end, name, NULL, alias_rank(name, length, &symbol), symbol.st_size == 0};
    symbol_table_add(file->functions, function, length);
}

const char *elf_file_function(ElfFile *file, uint64_t offset)
{
    Dwarf_Addr address;
    if (!module_of(file) || !address_of(file, offset, &address))
        return NULL;
    if (!file->functions) {
        file->functions = symbol_table_new();
        for (int i = 1, count = dwfl_module_getsymtab(file->module); i < count; i++)
            add_function(file, i);
    }
    return symbol_table_find(file->functions, address).name;
}

static Dwarf_Frame *find_rule(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Frame *rule;
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(module, &bias);
    if (table && dwarf_cfi_addrframe(table, address - bias, &rule) == 0)
        return rule;
    table = dwfl_module_dwarf_cfi(module, &bias);
    if (table && dwarf_cfi_addrframe(table, address - bias, &rule) == 0)
        return rule;
    return NULL;
}

Dwarf_Frame *elf_file_unwind_rule(ElfFile *file, uint64_t offset)
{
    enum { MAX_KEPT_RULES = 8192 };
    if (!file->rules)
        file->rules = g_hash_table_new_full(NULL, NULL, NULL, free);
    void *rule;
    if (g_hash_table_lookup_extended(file->rules, GSIZE_TO_POINTER(offset), NULL, &rule))
        return rule;
    Dwarf_Addr address;
    if (!module_of(file) || !address_of(file, offset, &address))
        return NULL;
    if (g_hash_table_size(file->rules) == MAX_KEPT_RULES)
        g_hash_table_remove_all(file->rules);
    rule = find_rule(file->module, address);
    g_hash_table_insert(file->rules, GSIZE_TO_POINTER(offset), rule);
    return rule;
}
