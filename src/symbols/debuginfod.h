/* Debug files from debuginfod: its cache always, and its servers only if DEBUGINFOD_URLS is set. */
#pragma once

#include "symbols/build_id.h"

/* Where the cache has that build's debug file, if it has it. */
char *debuginfod_cache_path(const BuildId *id);

/* How long all downloads together may yet take. */
typedef struct {
    int64_t microseconds_left;
    const char *failure; /* static: why the servers could not be asked, or NULL */
} DownloadBudget;

/* The path of the downloaded file, or NULL. */
char *debuginfod_download(const BuildId *id, DownloadBudget *budget);
