/* The table of functions that the Go linker puts in every program, stripped or not: its pclntab.
 * Go 1.18 and later, on 64-bit machines. */
#pragma once

#include "event/stack.h"

#include <gelf.h>

enum { GO_MAX_INLINED = 32 };

typedef struct GoTable GoTable;

/* Bytes of the program, which must outlive the table. */
typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
} GoSegment;

/* Each gives NULL unless it is a Go program of a known version. */
GoTable *go_table_of_elf(Elf *elf);
GoTable *go_table_new(const GoSegment *segments, size_t count);
void go_table_free(GoTable *table);

/* The frames at an address of the file, innermost first and without their module. All but the last
 * are inlined. Gives their number: 0 for code that is not Go's. */
size_t go_table_frames(const GoTable *table, uint64_t address, Frame frames[GO_MAX_INLINED]);
/* Whether a function of this name begins a stack. The scheduler's has the frame pointer of the
 * goroutine that it has just parked, which another thread may be running by now. */
bool go_is_outermost(const char *function);
/* How far the function has moved the stack pointer when it reaches `address`; -1 if unknown. */
int32_t go_table_frame_size(const GoTable *table, uint64_t address);
