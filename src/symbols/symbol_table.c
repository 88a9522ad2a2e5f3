#include "symbols/symbol_table.h"

#include "symbols/demangle.h"

typedef struct {
    Symbol symbol;
    bool demangled; /* when it is first found */
} Entry;

struct SymbolTable {
    GArray *entries;
    GStringChunk *names;
    bool sorted;
};

SymbolTable *symbol_table_new(void)
{
    SymbolTable *table = g_new0(SymbolTable, 1);
    table->entries = g_array_new(false, false, sizeof(Entry));
    table->names = g_string_chunk_new(4096);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    if (!table)
        return;
    g_array_unref(table->entries);
    g_string_chunk_free(table->names);
    g_free(table);
}

void symbol_table_add(SymbolTable *table, Symbol symbol, size_t name_length)
{
    if (symbol.name)
        symbol.name = g_string_chunk_insert_len(table->names, symbol.name, (gssize)name_length);
    g_array_append_vals(table->entries, &(Entry){symbol}, 1);
    table->sorted = false;
}

static int compare_entries(const void *left, const void *right)
{
    const Symbol *a = left;
    const Symbol *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->open_ended != b->open_ended)
        return a->open_ended ? 1 : -1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Drops aliases, and labels inside a function of known size. */
static void sort_entries(SymbolTable *table)
{
    g_array_sort(table->entries, compare_entries);
    Entry *entries = (Entry *)table->entries->data;
    guint kept = 0;
    for (guint i = 0; i < table->entries->len; i++) {
        const Symbol *symbol = &entries[i].symbol;
        const Symbol *last = kept ? &entries[kept - 1].symbol : NULL;
        bool label = last && symbol->open_ended && !last->open_ended && symbol->start < last->end;
        if (!label && (!last || last->start != symbol->start))
            entries[kept++] = entries[i];
    }
    g_array_set_size(table->entries, kept);
    table->sorted = true;
}

Symbol symbol_table_find(SymbolTable *table, uint64_t address)
{
    if (!table->sorted)
        sort_entries(table);
    Entry *entries = (Entry *)table->entries->data;
    guint low = 0;
    for (guint high = table->entries->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (entries[middle].symbol.start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Entry *entry = low ? &entries[low - 1] : NULL;
    if (!entry || address >= entry->symbol.end || !entry->symbol.name)
        return (Symbol){0};
    if (!entry->demangled)
        entry->symbol.name = demangle(entry->symbol.name);
    entry->demangled = true;
    return entry->symbol;
}
