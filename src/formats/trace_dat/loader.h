/* Brings a trace.dat's metadata into memory, within a limit. Private to the container's readers. */
#pragma once

#include "formats/trace_dat/container.h"

enum { MAX_METADATA = 128 << 20 };

typedef struct {
    Container *container;
    GPtrArray *memory; /* what the cursors point into */
    uint64_t budget;   /* bytes that may still be loaded */
} Loader;

/* `offset` is for the error. */
uint8_t *loader_allocate(Loader *loader, uint64_t size, uint64_t offset, GError **error);
/* Up to `size` bytes: fewer where the file ends. */
bool loader_load(Loader *loader, uint64_t offset, uint64_t size, Cursor *cursor, GError **error);
bool loader_add_buffer(Loader *loader, CpuBuffer buffer, uint32_t cpu, GError **error);

/* Both set *error and return false. */
bool fail_damaged(const Loader *loader, const char *what, uint64_t offset, GError **error);
bool fail_latency_text(GError **error);

/* `start` is the end of the preamble. */
bool read_version_6(Loader *loader, uint64_t start, GError **error);
bool read_version_7(Loader *loader, uint64_t start, GError **error);
