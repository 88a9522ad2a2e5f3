/* One process's generated code: its perf map, and what that has failed to name so far. */
#pragma once

#include "event/trace.h"
#include "symbols/jit_map.h"

/* All zeros, but for the first four, is a process that has generated nothing. */
typedef struct {
    Trace *trace;
    int32_t pid;
    bool live;
    const char *root; /* of a finished process's files; NULL if they are on another machine */

    const JitCompiler *compiler; /* may be NULL */
    JitMap *map, *parents_map;
    uint64_t version;    /* of the map */
    GHashTable *unnamed; /* twice an address, and 1 more for a return */
    int64_t retried_at;
    const char *why_missing, *explained_fault; /* the last that was given, and for what */
} JitCode;

/* Names what the map has come to name, and frees it all. */
void jit_code_clear(JitCode *code);
/* The same, for a process that goes on. */
void jit_code_settle(JitCode *code);

/* The process has mapped this file. */
void jit_code_note_file(JitCode *code, const char *path);
/* Optional: it is opened when first needed. */
void jit_code_open_map(JitCode *code);
void jit_code_inherit(JitCode *child, const JitCode *parent);
/* Whether a name that was given earlier may be another by now. */
bool jit_code_has_changed(JitCode *code);
Frame jit_code_frame(JitCode *code, uint64_t address, bool is_return);
