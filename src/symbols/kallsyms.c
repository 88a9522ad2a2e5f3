#include "symbols/kallsyms.h"

#include "base/intern.h"

#include <string.h>

/* The table gives no sizes. A function ends at the next one, but the last of a module may be
 * followed by code that the table does not list. */
enum { MAX_FUNCTION = 1 << 18, MAX_MODULE_FUNCTION = 1 << 15 };

typedef struct {
    uint64_t address;
    char type;
    const char *name, *module;
    size_t name_length, module_length;
} Line;

/* "ffffffffc0201050 t name\t[module]" */
static bool parse_line(const char *at, Line *line)
{
    const char *start = at;
    line->address = 0;
    for (; g_ascii_isxdigit(*at); at++)
        line->address = line->address << 4 | (uint64_t)g_ascii_xdigit_value(*at);
    if (at == start || at[0] != ' ' || !g_ascii_isalpha(at[1]) || at[2] != ' ')
        return false;
    line->type = at[1];
    line->name = at + 3;
    line->name_length = strcspn(line->name, " \t\r\n");
    line->module = line->name + line->name_length;
    line->module += strspn(line->module, " \t");
    line->module_length = *line->module == '[' ? strcspn(line->module, " \t\r\n") : 0;
    return line->address && line->name_length;
}

static bool next_line(const char **at, Line *line)
{
    while (**at) {
        const char *start = *at;
        const char *end = strchrnul(start, '\n');
        *at = *end ? end + 1 : end;
        if (parse_line(start, line))
            return true;
    }
    return false;
}

static bool is_named(const Line *line, const char *name)
{
    return line->name_length == strlen(name) && memcmp(line->name, name, line->name_length) == 0;
}

static void note_module(Kallsyms *table, const char *module, uint64_t address)
{
    uint64_t *start = g_hash_table_lookup(table->module_starts, module);
    if (start)
        *start = MIN(*start, address);
    else
        g_hash_table_insert(table->module_starts, (void *)module,
                            g_memdup2(&address, sizeof address));
}

/* Of aliases the kernel lists the best first, and prints that one itself. */
static void add_function(Kallsyms *table, const Line *line, int32_t rank)
{
    uint64_t size = line->module_length ? MAX_MODULE_FUNCTION : MAX_FUNCTION;
    Symbol symbol = {.start = line->address,
                     .end = line->address + MIN(size, UINT64_MAX - line->address),
                     .name = line->name,
                     .rank = rank,
                     .open_ended = true};
    if (is_named(line, "_etext") || is_named(line, "_einittext"))
        symbol.name = NULL;
    if (line->module_length) {
        symbol.module = intern(line->module, line->module_length);
        note_module(table, symbol.module, line->address);
    }
    symbol_table_add(table->symbols, symbol, line->name_length);
}

Kallsyms *kallsyms_parse(GString *text)
{
    Kallsyms *table = g_new(Kallsyms, 1);
    *table = (Kallsyms){text, symbol_table_new(), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    int32_t count = 0;
    Line line;
    for (const char *at = text->str; next_line(&at, &line);) {
        /* Arm marks runs of code and data with $x and $d. */
        if (strchr("tTwW", line.type) && line.name[0] != '$')
            add_function(table, &line, count++);
    }
    if (count == 0)
        g_clear_pointer(&table, kallsyms_free);
    return table;
}

void kallsyms_drop_text(Kallsyms *table)
{
    if (table->text)
        g_string_free(g_steal_pointer(&table->text), true);
}

void kallsyms_free(Kallsyms *table)
{
    if (!table)
        return;
    kallsyms_drop_text(table);
    symbol_table_free(table->symbols);
    g_hash_table_unref(table->module_starts);
    g_free(table);
}

uint64_t kallsyms_address_of(const Kallsyms *table, const char *name)
{
    Line line;
    for (const char *at = table->text->str; next_line(&at, &line);) {
        if (is_named(&line, name))
            return line.address;
    }
    return 0;
}
