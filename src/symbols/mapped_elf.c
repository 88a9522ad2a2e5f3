#include "symbols/mapped_elf.h"

#include "symbols/files.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    Elf *elf;
    char *start;
    size_t size;
} MappedFile;

static GMutex lock;
static GArray *mapped; /* MappedFile */
static struct sigaction earlier_action;

/* `cp new.so old.so` truncates a library in place, and then its mapping has pages with no file. */
static void on_bus_error(G_GNUC_UNUSED int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    size_t page = (size_t)getpagesize();
    for (guint i = 0; i < mapped->len; i++) {
        const MappedFile *file = &g_array_index(mapped, MappedFile, i);
        size_t offset = ((uintptr_t)info->si_addr - (uintptr_t)file->start) / page * page;
        if (offset < file->size &&
            mmap(file->start + offset, file->size - offset, PROT_READ,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    sigaction(SIGBUS, &earlier_action, NULL);
    raise(SIGBUS);
}

static void remember(Elf *elf)
{
    MappedFile file = {elf};
    file.start = elf_rawfile(elf, &file.size);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    if (!mapped) {
        mapped = g_array_new(false, false, sizeof(MappedFile));
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &earlier_action);
    }
    g_array_append_val(mapped, file);
}

/* The caller holds the lock. */
static MappedFile *find(const Elf *elf)
{
    for (guint i = 0; mapped && i < mapped->len; i++) {
        if (g_array_index(mapped, MappedFile, i).elf == elf)
            return &g_array_index(mapped, MappedFile, i);
    }
    return NULL;
}

/* Where it cannot map a file libelf reads it, and such memory must not be given back. */
static bool can_be_mapped(int fd)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    return start != MAP_FAILED && munmap(start, size) == 0;
}

Elf *mapped_elf_open(const char *path)
{
    int fd = open_regular_file(path, 0);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = can_be_mapped(fd) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    GElf_Ehdr header;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header)) {
        elf_end(elf);
        return NULL;
    }
    remember(elf);
    return elf;
}

void mapped_elf_close(Elf *elf)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    const MappedFile *file = find(elf);
    if (file)
        g_array_remove_index_fast(mapped, (guint)(file - (const MappedFile *)mapped->data));
    elf_end(elf);
}

void mapped_elf_release(Elf *elf)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    const MappedFile *file = find(elf);
    if (file && file->start)
        madvise(file->start, file->size, MADV_DONTNEED);
}

void mapped_elf_release_all(void)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    for (guint i = 0; mapped && i < mapped->len; i++) {
        const MappedFile *file = &g_array_index(mapped, MappedFile, i);
        madvise(file->start, file->size, MADV_DONTNEED);
    }
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
    return name ? name : "";
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            strcmp(elf_section_name(elf, header), name) == 0)
            return section;
    }
    return NULL;
}
