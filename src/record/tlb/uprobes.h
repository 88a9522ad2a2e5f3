/* A set of attached uprobes. Removing a classic one takes the kernel some 50 ms, one after another,
 * so where it can they are attached in batches, which go as one. */
#pragma once

#include <bpf/libbpf.h>
#include <glib.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    const char *path;
    const uint64_t *offsets; /* in the file */
    const uint64_t *cookies; /* for bpf_get_attach_cookie() */
    uint32_t count;
    bool at_return;
} UprobeBatch;

typedef struct Uprobes Uprobes;

Uprobes *uprobes_new(void);
/* Removes them, and returns once no program of theirs is running. */
void uprobes_free(Uprobes *uprobes);

/* Call it for each program before it is loaded. */
void uprobes_prepare(const Uprobes *uprobes, struct bpf_program *program);
/* Sets errno on failure. */
bool uprobes_attach(Uprobes *uprobes, const struct bpf_program *program, const UprobeBatch *batch);
