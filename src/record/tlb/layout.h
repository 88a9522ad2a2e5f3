/* Where in a QEMU binary the TLB flushes happen. docs/tlb.md describes the method. */
#pragma once

#include "record/tlb/code.h"

#include <linux/types.h>

#include "record/tlb/probe_hit.h"

enum { NO_SHAPE = -1 };

typedef struct {
    Code *code;
    uint64_t sites[SITE_COUNT]; /* 0 for those that are not to be probed */
    uint32_t cpu_index_offset;  /* in CPUState */
    bool from_symbols;          /* else the workers were found by the scan */
    uint64_t queue_runner;      /* process_queued_cpu_work */
    GHashTable *broadcasters;   /* the functions that queue a broadcast's remote items */
    GHashTable *callbacks;      /* a queued function -> the shape that it flushes, or NO_SHAPE */
} Layout;

/* Refuses a binary unless every probe point is certain. The caller adds the file's name. */
Layout *layout_resolve(const char *path, GError **error);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* The worker that a queued function is sure to run, once; else NO_SHAPE. */
int layout_callback_shape(Layout *layout, uint64_t callback);
/* Whether a request that returns to this address is part of a synced broadcast. */
bool layout_is_broadcast(const Layout *layout, uint64_t return_address);
/* Whether work that returns to this address came off a vCPU's queue. */
bool layout_is_queued_work(const Layout *layout, uint64_t return_address);
