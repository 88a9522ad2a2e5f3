/* C++ and Rust names as people write them. */
#pragma once

#include <stdbool.h>

bool is_mangled(const char *name);
/* Interned, and without parameters or Rust's hash; `name` itself if it is not mangled. */
const char *demangle(const char *name);
