/* From an offset in a code object's bytecode to its line. */
#pragma once

#include "base/cursor.h"

/* `table` is co_lnotab in 3.9, and co_linetable since. 0 if the instruction has no line. */
uint32_t python_line(int minor_version, Cursor table, int32_t first_line, int32_t instruction);
