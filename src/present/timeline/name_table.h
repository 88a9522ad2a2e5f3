/* The names that items carry, each sent to the viewer once. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *names;
    GHashTable *places; /* name -> 1 + its index */
} NameTable;

static inline NameTable name_table_new(void)
{
    return (NameTable){g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
}

static inline void name_table_clear(NameTable *table)
{
    g_ptr_array_unref(table->names);
    g_hash_table_unref(table->places);
}

/* 1 + its index; 0 if it is NULL or was not added. */
static inline guint name_table_place(const NameTable *table, const char *name)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(table->places, name));
}

/* `name` is interned, or NULL. */
static inline void name_table_add(NameTable *table, const char *name)
{
    if (!name || name_table_place(table, name))
        return;
    g_ptr_array_add(table->names, (void *)name);
    g_hash_table_insert(table->places, (void *)name, GUINT_TO_POINTER(table->names->len));
}
