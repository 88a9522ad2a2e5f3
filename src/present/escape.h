/* Names come from the trace and are untrusted. Each of these keeps one as text. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* Valid UTF-8, with control characters and invalid bytes written as \n, \t or \xNN. Interned. */
const char *printable(const char *text);
/* The columns that printable() text takes on a terminal. */
int display_width(const char *text);
/* printable(), for XML or HTML content and attributes. */
char *escape_markup(const char *text);
/* A JSON string, with U+FFFD for invalid bytes; JSON null for NULL. */
json_t *json_text(const char *text);
