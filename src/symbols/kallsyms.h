/* A kernel's symbol table, in the text format of /proc/kallsyms and System.map. */
#pragma once

#include "symbols/symbol_table.h"

typedef struct {
    GString *text;             /* NULL after kallsyms_drop_text() */
    SymbolTable *symbols;      /* of the image and the modules */
    GHashTable *module_starts; /* interned "[ext4]" -> uint64_t *: its lowest function */
} Kallsyms;

/* Takes `text`. NULL if it has no function with an address, as kptr_restrict leaves it. */
Kallsyms *kallsyms_parse(GString *text);
void kallsyms_free(Kallsyms *table);

/* Saves its megabytes where kallsyms_address_of() will not be called. */
void kallsyms_drop_text(Kallsyms *table);
/* 0 if there is no such symbol. It reads through the text. */
uint64_t kallsyms_address_of(const Kallsyms *table, const char *name);
