#include "symbols/debug_file.h"

#include "symbols/mapped_elf.h"

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <zlib.h>

typedef struct {
    BuildId build_id;
    const char *link; /* the name of the file that is sought, or NULL */
    GElf_Word link_crc;
    const char *section; /* that it must have */
} Wanted;

BuildId build_id_of_elf(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_from(bytes, (size_t)MAX(size, 0));
}

static bool fits(Elf *elf, const Wanted *wanted)
{
    GElf_Shdr header;
    if (!elf_section_named(elf, wanted->section, &header))
        return false;
    if (wanted->build_id.size) {
        BuildId found = build_id_of_elf(elf);
        return build_id_equal(&found, &wanted->build_id);
    }
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted->link_crc;
}

static Elf *open_if_fits(const char *path, const Wanted *wanted)
{
    Elf *elf = path ? mapped_elf_open(path) : NULL;
    if (elf && !fits(elf, wanted))
        g_clear_pointer(&elf, mapped_elf_close);
    return elf;
}

static void add_places(GPtrArray *places, const char *root, const char *path, const Wanted *wanted)
{
    g_autofree char *debug = g_strconcat(root, "/usr/lib/debug", NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    if (wanted->build_id.size) {
        g_ptr_array_add(places, build_id_path(&wanted->build_id, debug, ".debug"));
        g_ptr_array_add(places, g_strconcat(debug, path, ".debug", NULL));
        g_ptr_array_add(places, g_strconcat(debug, path, NULL));
    }
    if (wanted->link && wanted->link[0] == '/') {
        g_ptr_array_add(places, g_strconcat(root, wanted->link, NULL));
    } else if (wanted->link) {
        g_ptr_array_add(places, g_strconcat(root, folder, "/", wanted->link, NULL));
        g_ptr_array_add(places, g_strconcat(root, folder, "/.debug/", wanted->link, NULL));
        g_ptr_array_add(places, g_strconcat(debug, folder, "/", wanted->link, NULL));
    }
}

static Elf *search(const DebugQuery *query, const Wanted *wanted)
{
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    if (query->root[0])
        add_places(places, query->root, query->path, wanted);
    add_places(places, "", query->path, wanted);
    if (wanted->build_id.size) {
        g_ptr_array_add(places, build_id_cache_path(&wanted->build_id, "debug"));
        g_ptr_array_add(places, build_id_cache_path(&wanted->build_id, "elf"));
        g_ptr_array_add(places, debuginfod_cache_path(&wanted->build_id));
    }
    Elf *elf = NULL;
    for (guint i = 0; !elf && i < places->len; i++)
        elf = open_if_fits(places->pdata[i], wanted);
    if (elf || !query->downloads)
        return elf;
    g_autofree char *downloaded = debuginfod_download(&wanted->build_id, query->downloads);
    return open_if_fits(downloaded, wanted);
}

Elf *debug_file_open(Elf *stripped, const DebugQuery *query)
{
    Wanted wanted = {build_id_of_elf(stripped), .section = ".symtab"};
    wanted.link = dwelf_elf_gnu_debuglink(stripped, &wanted.link_crc);
    return search(query, &wanted);
}

/* The section holds a path, a zero and a build id. */
Elf *debug_file_open_shared(Elf *debug, const DebugQuery *query)
{
    GElf_Shdr header;
    const Elf_Data *data =
        elf_rawdata(elf_section_named(debug, ".gnu_debugaltlink", &header), NULL);
    const char *link = data ? data->d_buf : NULL;
    size_t used = link ? strnlen(link, data->d_size) + 1 : 0;
    if (!link || used >= data->d_size)
        return NULL;
    return search(query, &(Wanted){build_id_from(link + used, data->d_size - used), link,
                                   .section = ".debug_str"});
}
