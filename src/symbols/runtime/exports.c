#include "symbols/runtime/exports.h"

#include "symbols/files.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_FILES = 4, MAX_SECTION = 16 << 20, MAX_SECTIONS = 256 };

typedef struct {
    char *path;
    uint64_t start, end; /* of the mapping of its first bytes */
    bool has_data;       /* false while the dynamic linker is still mapping it */
    Elf *elf;
    Elf_Data *symbols, *names;
    uint64_t bias;
} File;

struct ProcessFiles {
    Exports exports;
    File files[MAX_FILES]; /* the program first, since its definitions win */
    size_t count;
};

bool is_library(const char *path, const char *const *libraries)
{
    const char *slash = strrchr(path, '/');
    while (slash && *libraries && !g_str_has_prefix(slash + 1, *libraries))
        libraries++;
    return slash && *libraries;
}

static void note_mapping(ProcessFiles *all, const char *line, const char *const *libraries)
{
    uint64_t start, end, offset;
    char access[5] = "";
    int path_start = 0;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &start, &end, access,
           &offset, &path_start);
    const char *path = line + path_start;
    File *file = all->files;
    while (file < all->files + all->count && strcmp(file->path, path) != 0)
        file++;
    if (file == all->files + all->count) {
        if (!path_start || all->count == MAX_FILES || !is_library(path, libraries))
            return;
        all->files[all->count++].path = g_strdup(path);
    }
    if (offset == 0 && !file->has_data && !file->end) {
        file->start = start;
        file->end = end;
    }
    file->has_data = file->has_data || access[1] == 'w';
}

static Elf_Data *section_data(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && header.sh_size <= MAX_SECTION &&
                   header.sh_type != SHT_NOBITS
               ? elf_getdata(section, NULL)
               : NULL;
}

/* The dynamic symbols; or, of a program that is linked statically, the others. */
static void read_symbols(File *file)
{
    GElf_Phdr segment = {0};
    for (int i = 0; i < MAX_SECTIONS && gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            break;
    }
    file->bias = file->start - (segment.p_vaddr - segment.p_offset);
    GElf_Shdr header;
    for (size_t i = 1; i < MAX_SECTIONS && gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
        if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB)
            continue;
        file->symbols = section_data(elf_getscn(file->elf, i));
        file->names = section_data(elf_getscn(file->elf, header.sh_link));
        return;
    }
}

/* It is read, not mapped: a mapped file that is cut short raises a signal. */
static void open_file(File *file, int32_t pid, bool is_program)
{
    g_autofree char *mapped = is_program
                                  ? g_strdup_printf("/proc/%d/exe", pid)
                                  : g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
                                                    file->start, file->end);
    g_autofree char *in_root = g_strdup_printf("/proc/%d/root%s", pid, file->path);
    int fd = open_regular_file(mapped, 0);
    if (fd < 0 && (fd = open_regular_file(in_root, 0)) < 0)
        return;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    if (gelf_getclass(file->elf) == ELFCLASS64)
        read_symbols(file);
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(fd);
}

static uint64_t find_in(const File *file, const char *name)
{
    size_t size = strlen(name) + 1;
    if (!file->symbols || !file->names || file->names->d_size < size)
        return 0;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(file->symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_name <= file->names->d_size - size &&
            memcmp((const char *)file->names->d_buf + symbol.st_name, name, size) == 0)
            return symbol.st_value + file->bias;
    }
    return 0;
}

static uint64_t find_export(const Exports *exports, const char *name)
{
    const ProcessFiles *all = (const ProcessFiles *)exports;
    uint64_t address = 0;
    for (size_t i = 0; i < all->count && !address; i++)
        address = find_in(&all->files[i], name);
    return address;
}

ProcessFiles *process_files_open(int32_t pid, const char *const *libraries)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    g_autofree char *text = NULL;
    if (!program || !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    ProcessFiles *all = g_new(ProcessFiles, 1);
    *all = (ProcessFiles){{.find = find_export}, {{g_steal_pointer(&program)}}, 1};
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (strchr(line, '/'))
            note_mapping(all, line, libraries);
    }
    for (size_t i = 0; i < all->count; i++) {
        if (all->files[i].end && all->files[i].has_data)
            open_file(&all->files[i], pid, i == 0);
    }
    return all;
}

void process_files_free(ProcessFiles *files)
{
    for (size_t i = 0; i < files->count; i++) {
        elf_end(files->files[i].elf);
        g_free(files->files[i].path);
    }
    g_free(files);
}

/* A program may hold a copy of a library's variable, so the last file that has it is the runtime.
 */
const Exports *process_files_exports(ProcessFiles *files, const char *symbol)
{
    for (size_t i = files->count; i-- > 0;) {
        if (find_in(&files->files[i], symbol)) {
            files->exports.path = files->files[i].path;
            return &files->exports;
        }
    }
    return NULL;
}
