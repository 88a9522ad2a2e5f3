/* libdw finds a unit only through .debug_aranges, which clang does not write, and walks the whole
 * unit for each address. So units, and the functions of each unit that is asked about, are indexed
 * here, and only one function's tree is walked for an address. */
#include "symbols/source_lines.h"

#include "base/intern.h"
#include "symbols/dwarf_names.h"
#include "symbols/mapped_elf.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    /* About what libdw keeps. */
    BYTES_PER_UNIT = 1024,
    BYTES_PER_LINE = 64,
    /* The kernel maps many pages around each that is touched. */
    UNITS_PER_RELEASE = 32,
    LOOKUPS_PER_RELEASE = 64,
};

typedef struct {
    uint64_t start, end;
    Dwarf_Off entry;
} Range;

struct SourceLines {
    Elf *elf;
    Dwarf *dwarf, *shared;
    DwarfBudget *budget;
    int64_t spent;
    GArray *units;         /* Range, ascending */
    GHashTable *functions; /* a unit's entry -> a GArray of Range, ascending */
    GHashTable *names;     /* for dwarf_function_name() */
    unsigned lookups;
};

static void spend(SourceLines *lines, size_t bytes)
{
    lines->spent += (int64_t)bytes;
    lines->budget->bytes_left -= (int64_t)bytes;
}

static bool can_afford(DwarfBudget *budget, uint64_t bytes)
{
    if (budget->bytes_left > 0 && bytes <= (uint64_t)budget->bytes_left)
        return true;
    budget->refusals++;
    return false;
}

/* libdw unpacks every compressed section as it opens a file. */
static uint64_t unpacked_size(Elf *elf)
{
    enum { GNU_RATIO = 4 }; /* the older form, .zdebug_info and so on, is only estimated */
    uint64_t size = 0;
    GElf_Shdr header;
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
            size += MIN(compression.ch_size, UINT32_MAX);
        else if (g_str_has_prefix(elf_section_name(elf, &header), ".zdebug"))
            size += GNU_RATIO * MIN(header.sh_size, UINT32_MAX);
    }
    return size;
}

static void add_ranges(GArray *ranges, Dwarf_Die *entry)
{
    Dwarf_Addr base;
    Range range = {.entry = dwarf_dieoffset(entry)};
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &range.start, &range.end)) > 0;) {
        /* A linker leaves the code that it has dropped at address 0. */
        if (range.start && range.start < range.end)
            g_array_append_val(ranges, range);
    }
}

static int by_start(const void *left, const void *right)
{
    uint64_t a = ((const Range *)left)->start;
    uint64_t b = ((const Range *)right)->start;
    return (a > b) - (a < b);
}

static bool find_entry(Dwarf *dwarf, const GArray *ranges, uint64_t address, Dwarf_Die *entry)
{
    guint low = 0;
    for (guint high = ranges->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(ranges, Range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const Range *range = low ? &g_array_index(ranges, Range, low - 1) : NULL;
    return range && address < range->end && dwarf_offdie(dwarf, range->entry, entry);
}

static void index_units(SourceLines *lines)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die entry;
    for (unsigned count = 1;
         can_afford(lines->budget, 0) &&
         dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;
         count++) {
        guint before = lines->units->len;
        add_ranges(lines->units, &entry);
        spend(lines, BYTES_PER_UNIT + (lines->units->len - before) * sizeof(Range));
        if (count % UNITS_PER_RELEASE == 0)
            mapped_elf_release(lines->elf);
    }
    g_array_sort(lines->units, by_start);
}

SourceLines *source_lines_new(Elf *elf, Elf *shared, DwarfBudget *budget)
{
    uint64_t unpacked = unpacked_size(elf) + unpacked_size(shared);
    Dwarf *dwarf = can_afford(budget, unpacked) ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    SourceLines *lines = g_new(SourceLines, 1);
    *lines = (SourceLines){
        .elf = elf,
        .dwarf = dwarf,
        .shared = shared ? dwarf_begin_elf(shared, DWARF_C_READ, NULL) : NULL,
        .names = g_hash_table_new(NULL, NULL),
        .budget = budget,
        .units = g_array_new(false, false, sizeof(Range)),
        .functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    spend(lines, unpacked);
    if (shared && !lines->shared) {
        source_lines_free(lines);
        return NULL;
    }
    if (shared)
        dwarf_setalt(dwarf, lines->shared);
    index_units(lines);
    mapped_elf_release(elf);
    mapped_elf_release(shared);
    return lines;
}

size_t source_lines_bytes(const SourceLines *lines)
{
    return (size_t)lines->spent;
}

void source_lines_free(SourceLines *lines)
{
    if (!lines)
        return;
    lines->budget->bytes_left += lines->spent;
    g_hash_table_unref(lines->functions);
    g_hash_table_unref(lines->names);
    g_array_unref(lines->units);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    g_free(lines);
}

Dwarf_CFI *source_lines_unwind_table(SourceLines *lines)
{
    return dwarf_getcfi(lines->dwarf);
}

/* A lambda's code may be described inside its class, and that inside the function that has it. */
static void index_functions(GArray *ranges, Dwarf_Die *unit)
{
    Dwarf_Die path[MAX_NESTING];
    int depth = dwarf_child(unit, &path[0]) == 0 ? 0 : -1;
    Dwarf_Off passed = 0;
    while (depth >= 0 && dwarf_dieoffset(&path[depth]) > passed) {
        passed = dwarf_dieoffset(&path[depth]);
        int tag = dwarf_tag(&path[depth]);
        if (tag == DW_TAG_subprogram)
            add_ranges(ranges, &path[depth]);
        bool may_hold_functions =
            tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type;
        if (may_hold_functions && depth + 1 < MAX_NESTING &&
            dwarf_child(&path[depth], &path[depth + 1]) == 0) {
            depth++;
            continue;
        }
        while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
            depth--;
    }
    g_array_sort(ranges, by_start);
}

/* NULL if the unit is new, and the budget is spent. */
static const GArray *functions_of(SourceLines *lines, Dwarf_Die *unit)
{
    void *key = GSIZE_TO_POINTER(dwarf_dieoffset(unit));
    GArray *functions = g_hash_table_lookup(lines->functions, key);
    if (functions || !can_afford(lines->budget, 0))
        return functions;
    functions = g_array_new(false, false, sizeof(Range));
    g_hash_table_insert(lines->functions, key, functions);
    index_functions(functions, unit);
    Dwarf_Lines *table;
    size_t count = 0;
    dwarf_getsrclines(unit, &table, &count);
    spend(lines, count * BYTES_PER_LINE + functions->len * sizeof(Range));
    mapped_elf_release(lines->elf);
    return functions;
}

/* Moves `scope` to its child that holds `address`. */
static bool descend(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int more = dwarf_child(scope, &child); more == 0; more = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static void set_place(Frame *frame, Dwarf_Die *unit, const char *file, uint64_t line)
{
    if (!file)
        return;
    const char *folder = file[0] == '/' ? NULL : dwarf_text(unit, DW_AT_comp_dir);
    g_autofree char *whole =
        folder && folder[0] == '/' ? g_canonicalize_filename(file, folder) : g_strdup(file);
    frame->file = intern_string(whole);
    frame->line = (uint32_t)line;
}

static uint32_t add_inlined_calls(SourceLines *lines, Dwarf_Die *unit, Dwarf_Die scope,
                                  uint64_t address, Frame frames[MAX_FRAMES_AT_ADDRESS])
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    uint32_t count = 1;
    while (descend(&scope, address)) {
        const char *name = dwarf_tag(&scope) == DW_TAG_inlined_subroutine
                               ? dwarf_function_name(&scope, lines->names)
                               : NULL;
        if (!name)
            continue;
        if (count == MAX_FRAMES_AT_ADDRESS) { /* the innermost replaces its caller */
            frames[count - 1].function = name;
            continue;
        }
        set_place(&frames[count - 1], unit,
                  dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL),
                  number_of(&scope, DW_AT_call_line));
        frames[count++] = (Frame){name, frames[0].module, .inlined = true};
    }
    return count;
}

uint32_t source_lines_expand(SourceLines *lines, uint64_t address,
                             Frame frames[MAX_FRAMES_AT_ADDRESS])
{
    Dwarf_Die unit;
    Dwarf_Die function;
    const GArray *functions =
        find_entry(lines->dwarf, lines->units, address, &unit) ? functions_of(lines, &unit) : NULL;
    if (!functions)
        return 1;
    uint32_t count = 1;
    if (find_entry(lines->dwarf, functions, address, &function)) {
        if (!frames[0].function)
            frames[0].function = dwarf_function_name(&function, lines->names);
        count = add_inlined_calls(lines, &unit, function, address, frames);
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit, address);
    int number;
    if (line && dwarf_lineno(line, &number) == 0)
        set_place(&frames[count - 1], &unit, dwarf_linesrc(line, NULL, NULL), (uint32_t)number);
    if (++lines->lookups % LOOKUPS_PER_RELEASE == 0)
        mapped_elf_release(lines->elf);
    return count;
}
