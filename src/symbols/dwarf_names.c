#include "symbols/dwarf_names.h"

#include "base/intern.h"
#include "symbols/demangle.h"

#include <dwarf.h>

enum { MAX_REFERENCES = 4, MAX_SCOPES = 32 };

const char *dwarf_text(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* In C, a linkage name is an alias such as __GI_write, and the plain one is better. */
static const char *demangled_name(Dwarf_Die *entry)
{
    const char *mangled = dwarf_text(entry, DW_AT_linkage_name);
    if (!mangled)
        mangled = dwarf_text(entry, DW_AT_MIPS_linkage_name);
    return mangled && is_mangled(mangled) ? demangle(mangled) : NULL;
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute reference;
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Die earlier;
        if (!(dwarf_attr(&entry, DW_AT_abstract_origin, &reference) ||
              dwarf_attr(&entry, DW_AT_specification, &reference)) ||
            !dwarf_formref_die(&reference, &earlier))
            break;
        entry = earlier;
    }
    return entry;
}

/* Moves `scope` to its child that is, or holds, the entry at that offset. dwarf_getscopes_die()
 * would walk the whole unit. */
static bool descend_towards(Dwarf_Die *scope, Dwarf_Off offset)
{
    if (dwarf_child(scope, scope) != 0)
        return false;
    for (Dwarf_Die next; dwarf_siblingof(scope, &next) == 0 && dwarf_dieoffset(&next) <= offset &&
                         dwarf_dieoffset(&next) > dwarf_dieoffset(scope);)
        *scope = next;
    return true;
}

static void add_scope(GString *name, Dwarf_Die *scope)
{
    int tag = dwarf_tag(scope);
    const char *whole = tag == DW_TAG_subprogram ? demangled_name(scope) : NULL;
    const char *own = dwarf_text(scope, DW_AT_name);
    if (whole)
        g_string_assign(name, whole);
    else if (tag == DW_TAG_namespace)
        g_string_append(name, own ? own : "(anonymous namespace)");
    else if (tag != DW_TAG_lexical_block)
        g_string_append(name, own && own[0] != '<' ? own : "{lambda}");
    else
        return;
    g_string_append(name, "::");
}

static const char *qualified_name(Dwarf_Die *declaration, Dwarf_Die scope, const char *plain)
{
    g_autoptr(GString) name = g_string_new(NULL);
    Dwarf_Off offset = dwarf_dieoffset(declaration);
    for (int i = 0; i < MAX_SCOPES && descend_towards(&scope, offset); i++) {
        if (dwarf_dieoffset(&scope) == offset)
            return intern_string(g_string_append(name, plain)->str);
        add_scope(name, &scope);
    }
    return intern_string(plain);
}

/* gcc gives no linkage name to a lambda, or to anything else that other files cannot call. */
const char *dwarf_function_name(Dwarf_Die *entry, GHashTable *known)
{
    const char *name = demangled_name(entry);
    const char *plain = dwarf_text(entry, DW_AT_name);
    if (name || !plain)
        return name;
    Dwarf_Die declaration = declaration_of(*entry);
    Dwarf_Die unit;
    int language = dwarf_diecu(&declaration, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
    if (language != DW_LANG_C_plus_plus && language != DW_LANG_C_plus_plus_11 &&
        language != DW_LANG_C_plus_plus_14)
        return intern_string(plain);
    name = g_hash_table_lookup(known, declaration.addr);
    if (!name)
        g_hash_table_insert(known, declaration.addr,
                            (void *)(name = qualified_name(&declaration, unit, plain)));
    return name;
}
