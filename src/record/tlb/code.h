/* An x86-64 executable's functions: their names, bounds and decoded instructions. Addresses are the
 * ELF file's own. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct Code Code;

typedef enum {
    LINK_CALL,
    LINK_JUMP,    /* a tail call */
    LINK_ADDRESS, /* taken as a function pointer */
} LinkKind;

/* An instruction's mention of the start of another function. */
typedef struct {
    uint64_t target;
    LinkKind kind;
} Link;

typedef struct {
    uint64_t start, end;
    GArray *links;     /* Link */
    GArray *int_reads; /* int64_t: the distinct displacements of 32-bit reads through a pointer */
    bool branches;     /* it has a conditional jump */
    bool loops;        /* it jumps backwards */
    bool starts_with_push;
} Function;

/* Names come from the symbol table, else from the debug file, else from the exported symbols. */
Code *code_open(const char *path, GError **error);
void code_free(Code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

/* A path to the very file that was read, even if it has since been replaced. */
const char *code_path(const Code *code);
/* Where it was found, with links followed. */
const char *code_origin(const Code *code);
/* Whether its constants include this text. */
bool code_has_text(const Code *code, const char *text);
uint64_t code_file_offset(const Code *code, uint64_t address);

/* The one function of this name, or the compiler's one clone of it (NAME.isra.0); else 0. */
uint64_t code_find(const Code *code, const char *name);
/* NULL if the function that starts there has no symbol. */
const char *code_name(const Code *code, uint64_t start);
bool code_is_exported(const Code *code, uint64_t start);
/* The start of the function that holds `address`, by the unwind table; else 0. */
uint64_t code_function_start(const Code *code, uint64_t address);
/* NULL unless a function starts there and every instruction of it decodes. Owned by `code`. */
const Function *code_decode(Code *code, uint64_t start);
