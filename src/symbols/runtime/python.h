/* CPython's frames. Beside its Runtime, this is what the recorder needs to have BPF walk them. */
#pragma once

#include "symbols/runtime/runtime.h"

/* NULL for a process that went before it could be read. */
const PythonLayout *python_layout_of(const void *state);
