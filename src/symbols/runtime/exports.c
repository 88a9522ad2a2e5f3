#include "symbols/runtime/exports.h"

#include "symbols/files.h"

#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_FILES = 4,
    MAX_SEGMENTS = 8,
    MAX_SECTION = 16 << 20,
    MAX_SECTIONS = 256,
    BLOCK_SIZE = 1 << 16
};

typedef struct {
    char *path;
    uint64_t start, end; /* of the mapping of its first bytes */
    bool has_data;       /* false while the dynamic linker is still mapping it */
    bool is_open;
    int fd;
    GElf_Shdr symbols, names;         /* empty if it has none */
    GElf_Phdr segments[MAX_SEGMENTS]; /* the loaded ones; the rest are empty */
    uint64_t bias;
} File;

struct ProcessFiles {
    Exports exports;
    Target image;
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

/* The dynamic symbols; or, of a program that is linked statically, the others. */
static void find_tables(File *file, Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0, loaded = 0;
         loaded < MAX_SEGMENTS && i < MAX_SECTIONS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD)
            file->segments[loaded++] = segment;
    }
    file->bias = file->start - (file->segments[0].p_vaddr - file->segments[0].p_offset);
    GElf_Shdr header;
    for (size_t i = 1; i < MAX_SECTIONS && gelf_getshdr(elf_getscn(elf, i), &header); i++) {
        if (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB)
            continue;
        file->symbols = header;
        gelf_getshdr(elf_getscn(elf, header.sh_link), &file->names);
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
    file->is_open = true;
    file->fd = fd;
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (gelf_getclass(elf) == ELFCLASS64)
        find_tables(file, elf);
    elf_end(elf);
}

/* Gives the bytes read. A large program's tables are tens of megabytes, so none is read whole. */
static size_t read_block(const File *file, const GElf_Shdr *section, uint64_t offset, void *block)
{
    uint64_t size = MIN(section->sh_size, MAX_SECTION);
    ssize_t got = offset < size ? pread(file->fd, block, MIN(size - offset, BLOCK_SIZE),
                                        (off_t)(section->sh_offset + offset))
                                : 0;
    return (size_t)MAX(got, 0);
}

/* A name may stand in the table more than once, as the end of longer ones. */
static GHashTable *find_name_offsets(const File *file, const char *name, char *block)
{
    GHashTable *offsets = g_hash_table_new(NULL, NULL);
    size_t size = strlen(name) + 1;
    for (size_t offset = 0, got; (got = read_block(file, &file->names, offset, block)) >= size;
         offset += got - size + 1) {
        for (char *at = block; (at = memmem(at, (size_t)(block + got - at), name, size)); at++)
            g_hash_table_add(offsets, GSIZE_TO_POINTER(offset + (size_t)(at - block)));
    }
    return offsets;
}

static uint64_t find_in(const File *file, const char *name)
{
    g_autofree Elf64_Sym *block = g_malloc(BLOCK_SIZE);
    g_autoptr(GHashTable) offsets = find_name_offsets(file, name, (char *)block);
    for (size_t offset = 0, count;
         g_hash_table_size(offsets) &&
         (count = read_block(file, &file->symbols, offset, block) / sizeof *block);
         offset += count * sizeof *block) {
        for (const Elf64_Sym *symbol = block; symbol < block + count; symbol++) {
            if (symbol->st_shndx != SHN_UNDEF &&
                g_hash_table_contains(offsets, GUINT_TO_POINTER(symbol->st_name)))
                return symbol->st_value + file->bias;
        }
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

static bool read_in(const File *file, void *to, size_t size, uint64_t from)
{
    for (const GElf_Phdr *segment = file->segments; segment < file->segments + MAX_SEGMENTS;
         segment++) {
        uint64_t offset = from - file->bias - segment->p_vaddr;
        if (offset < segment->p_filesz && size <= segment->p_filesz - offset)
            return pread(file->fd, to, size, (off_t)(segment->p_offset + offset)) == (ssize_t)size;
    }
    return false;
}

static bool read_image(const Target *image, void *to, size_t size, uint64_t from)
{
    const ProcessFiles *all =
        (const ProcessFiles *)((const char *)image - offsetof(ProcessFiles, image));
    for (size_t i = 0; i < all->count; i++) {
        if (read_in(&all->files[i], to, size, from))
            return true;
    }
    return false;
}

const Target *process_files_image(const ProcessFiles *files)
{
    return &files->image;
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
    *all =
        (ProcessFiles){{.find = find_export}, {pid, read_image}, {{g_steal_pointer(&program)}}, 1};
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
        if (files->files[i].is_open)
            close(files->files[i].fd);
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
