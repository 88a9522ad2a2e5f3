/* One copy of each string for the life of the process, so that equal names are equal pointers. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

/* Safe from any thread. The text ends at its first NUL, if it has one. Never sort by address. */
const char *intern(const char *text, size_t length);
const char *intern_string(const char *text);
const char *intern_printf(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A recorder meets new names for as long as it runs, so it keeps those in a pool that it replaces
 * from time to time. A transient string need not be the same pointer as an equal lasting one. */
typedef struct InternPool InternPool;
const char *intern_transient(const char *text, size_t length);
/* For carrying a string over into the new pool. `text` may be NULL. */
const char *intern_transient_string(const char *text);
size_t intern_transient_bytes(void);
/* Starts a new transient pool, and gives the old one, whose strings last until it is freed. */
InternPool *intern_replace_transient(void);
void intern_pool_free(InternPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(InternPool, intern_pool_free)

/* `g_auto(TransientScope) scope = transient_scope();` makes all that this thread interns until the
 * end of the block transient, for the sake of code that readers of files share with the recorder.
 */
typedef struct {
    bool nested;
} TransientScope;
TransientScope transient_scope(void);
void transient_scope_end(const TransientScope *scope);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TransientScope, transient_scope_end)
