/* Tells a CPython's version, and from that where it keeps its frames. */
#pragma once

#include "base/error.h"
#include "symbols/runtime/python_protocol.h"
#include "symbols/runtime/target.h"

#define PYTHON_LIBRARY "libpython"
#define PYTHON_EXPORT "PyCode_Type"

/* Fails for a version or a build whose layout is not known. */
bool python_find_layout(const Target *target, const Exports *exports, PythonLayout *layout,
                        GError **error);
