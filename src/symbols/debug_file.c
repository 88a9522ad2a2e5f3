#include "symbols/debug_file.h"

#include "symbols/files.h"

#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zlib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

BuildId build_id_of_elf(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_from(bytes, (size_t)MAX(size, 0));
}

static bool has_symbol_table(Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
            return true;
    }
    return false;
}

static bool fits(int fd, const DebugQuery *query)
{
    g_autoptr(Elf) elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF || !has_symbol_table(elf))
        return false;
    if (query->build_id.size) {
        BuildId found = build_id_of_elf(elf);
        return build_id_equal(&found, &query->build_id);
    }
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == query->link_crc;
}

static void add_places(GPtrArray *places, const char *root, const DebugQuery *query)
{
    g_autofree char *debug = g_strconcat(root, "/usr/lib/debug", NULL);
    g_autofree char *folder = g_path_get_dirname(query->path);
    if (query->build_id.size) {
        g_ptr_array_add(places, build_id_path(&query->build_id, debug, ".debug"));
        g_ptr_array_add(places, g_strconcat(debug, query->path, ".debug", NULL));
        g_ptr_array_add(places, g_strconcat(debug, query->path, NULL));
    }
    if (query->link) {
        g_ptr_array_add(places, g_strconcat(root, folder, "/", query->link, NULL));
        g_ptr_array_add(places, g_strconcat(root, folder, "/.debug/", query->link, NULL));
        g_ptr_array_add(places, g_strconcat(debug, folder, "/", query->link, NULL));
    }
}

int debug_file_open(const DebugQuery *query)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (query->root[0])
        add_places(places, query->root, query);
    add_places(places, "", query);
    if (query->build_id.size) {
        g_ptr_array_add(places, build_id_cache_path(&query->build_id, "debug"));
        g_ptr_array_add(places, build_id_cache_path(&query->build_id, "elf"));
    }
    for (guint i = 0; i < places->len; i++) {
        int fd = open_regular_file(places->pdata[i], 0);
        if (fd >= 0 && fits(fd, query))
            return fd;
        if (fd >= 0)
            close(fd);
    }
    return -1;
}
