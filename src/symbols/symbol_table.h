/* Functions by address, wherever they were read from. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct SymbolTable SymbolTable;

SymbolTable *symbol_table_new(void);
void symbol_table_free(SymbolTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SymbolTable, symbol_table_free)

typedef struct {
    uint64_t start, end;
    const char *name;   /* mangled; NULL marks where code ends */
    const char *module; /* interned, for a function of a kernel module; else NULL */
    int32_t rank;       /* among those with one start, the lowest names it */
    bool open_ended;    /* its size is unknown: it ends at the next symbol, or at `end` at most */
} Symbol;

/* Copies `name_length` bytes of the name. */
void symbol_table_add(SymbolTable *table, Symbol symbol, size_t name_length);
/* Its name is demangled and interned, or NULL if no function covers the address. */
Symbol symbol_table_find(SymbolTable *table, uint64_t address);
