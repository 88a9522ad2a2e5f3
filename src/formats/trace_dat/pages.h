/* A CPU buffer's pages, read and unpacked on other threads ahead of their use. */
#pragma once

#include "formats/trace_dat/container.h"

typedef struct PagePool PagePool;
typedef struct PageSource PageSource;

/* For `sources` of them, on `jobs` threads counting the caller's. */
PagePool *page_pool_new(Input *input, bool swapped, guint sources, int jobs);
/* Also frees its sources. */
void page_pool_free(PagePool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PagePool, page_pool_free)

PageSource *page_source_new(PagePool *pool, const CpuBuffer *buffer);
/* The next pages, valid until the next call; false at the end. The last page may be cut short. */
bool page_source_next(PageSource *source, Cursor *pages);
/* Why the pages ended early, or NULL. Call it at the end. */
const char *page_source_damage(const PageSource *source);
