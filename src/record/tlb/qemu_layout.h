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
} QemuLayout;

/* Refuses a binary unless every probe point is certain. The caller adds the file's name. */
QemuLayout *qemu_layout_resolve(const char *path, GError **error);
void qemu_layout_free(QemuLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QemuLayout, qemu_layout_free)

/* The worker that a queued function is sure to run, once; else NO_SHAPE. */
int qemu_layout_callback_shape(QemuLayout *layout, uint64_t callback);
/* Whether a request that returns to this address is part of a synced broadcast. */
bool qemu_layout_is_broadcast(const QemuLayout *layout, uint64_t return_address);
/* Whether work that returns to this address came off a vCPU's queue. */
bool qemu_layout_is_queued_work(const QemuLayout *layout, uint64_t return_address);
