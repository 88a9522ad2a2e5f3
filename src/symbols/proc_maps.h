/* The executable mappings of a running process. */
#pragma once

#include "symbols/symbols.h"

typedef struct {
    GArray *mappings; /* Mapping, ascending; the paths point into `text` */
    char *text;
} ProcMaps;

/* False if they cannot be read. */
bool proc_maps_read(ProcMaps *maps, int32_t pid);
void proc_maps_clear(ProcMaps *maps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProcMaps, proc_maps_clear)

/* The start addresses of this process's own mappings of files that have been deleted. */
GHashTable *own_deleted_mappings(void);
