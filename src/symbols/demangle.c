#include "symbols/demangle.h"

#include "base/intern.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

/* Back-references let a short name expand exponentially. */
enum { MAX_DEMANGLED = 16384 };

typedef struct {
    char text[MAX_DEMANGLED];
    size_t length;
    jmp_buf too_long;
} Expansion;

static void append(const char *piece, size_t length, void *data)
{
    Expansion *expansion = data;
    if (length > sizeof expansion->text - expansion->length)
        longjmp(expansion->too_long, 1); /* libiberty has no other way to stop */
    memcpy(expansion->text + expansion->length, piece, length);
    expansion->length += length;
}

static bool expand(const char *name, Expansion *expansion)
{
    if (setjmp(expansion->too_long))
        return false;
    /* Rust's older names are valid C++ ones too, so it goes first. */
    expansion->length = 0;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, expansion))
        return true;
    expansion->length = 0;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, expansion);
}

bool is_mangled(const char *name)
{
    return g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R");
}

const char *demangle(const char *name)
{
    Expansion expansion;
    if (is_mangled(name) && expand(name, &expansion))
        return intern(expansion.text, expansion.length);
    return intern_string(name);
}
