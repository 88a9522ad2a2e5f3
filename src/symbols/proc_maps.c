#include "symbols/proc_maps.h"

#include <inttypes.h>
#include <stdio.h>

static bool read_maps(ProcMaps *maps, const char *path, bool only_code)
{
    *maps = (ProcMaps){g_array_new(false, false, sizeof(Mapping))};
    if (!g_file_get_contents(path, &maps->text, NULL, NULL))
        return false;
    char *rest;
    for (char *line = strtok_r(maps->text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        Mapping mapping = {0};
        uint64_t end;
        char access[5] = "";
        int path_start = 0;
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start, &end,
               access, &mapping.offset, &path_start);
        if (path_start == 0 || (only_code && access[2] != 'x'))
            continue;
        mapping.size = end - mapping.start;
        mapping.path = line + path_start;
        g_array_append_val(maps->mappings, mapping);
    }
    return true;
}

bool proc_maps_read(ProcMaps *maps, int32_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    return read_maps(maps, path, true);
}

void proc_maps_clear(ProcMaps *maps)
{
    g_clear_pointer(&maps->mappings, g_array_unref);
    g_clear_pointer(&maps->text, g_free);
}

GHashTable *own_deleted_mappings(void)
{
    GHashTable *starts = g_hash_table_new(NULL, NULL);
    g_auto(ProcMaps) maps = {0};
    read_maps(&maps, "/proc/self/maps", false);
    for (guint i = 0; i < maps.mappings->len; i++) {
        const Mapping *mapping = &g_array_index(maps.mappings, Mapping, i);
        if (g_str_has_suffix(mapping->path, " (deleted)"))
            g_hash_table_add(starts, (void *)mapping->start);
    }
    return starts;
}
