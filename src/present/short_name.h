/* C++ and Rust names run to thousands of characters, and begin alike. A label needs their end. */
#pragma once

/* A long name without its template arguments and its return type: "std::vector<…>::push_back".
 * Any other is returned itself. `name` is valid UTF-8, and the result is interned. */
const char *short_name(const char *name);
/* A short name in at most `columns`: it loses its outer scopes first, and then its end.
 * viewer/flame/label.ts has the same rule. */
char *fit_name(const char *name, int columns);
