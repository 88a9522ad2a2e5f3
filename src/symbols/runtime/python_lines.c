/* CPython describes the formats in Objects/lnotab_notes.txt and InternalDocs/code_objects.md. */
#include "symbols/runtime/python_lines.h"

/* 3.9: pairs of steps in the bytecode and in the line, for the place where each line begins. */
static int64_t from_line_starts(Cursor table, int64_t line, int64_t instruction)
{
    for (int64_t at = 0; cursor_left(&table) >= 2;) {
        at += cursor_u8(&table);
        if (at > instruction)
            break;
        line += (int8_t)cursor_u8(&table);
    }
    return line;
}

/* 3.10: pairs of the length of a range and the step to its line. */
static int64_t from_ranges(Cursor table, int64_t line, int64_t instruction)
{
    for (int64_t end = 0; cursor_left(&table) >= 2;) {
        end += cursor_u8(&table);
        int step = (int)(int8_t)cursor_u8(&table);
        line += step == INT8_MIN ? 0 : step;
        if (end > instruction)
            return step == INT8_MIN ? 0 : line;
    }
    return 0;
}

static int64_t read_signed(Cursor *table)
{
    enum { BITS = 6, MORE = 1 << BITS };
    uint64_t value = 0;
    for (unsigned shift = 0, byte = MORE; byte & MORE && shift < 32; shift += BITS) {
        byte = cursor_u8(table);
        value |= (uint64_t)(byte % MORE) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* 3.11 and later: entries of several forms, of which only the first byte has its top bit set. */
static int64_t from_locations(Cursor table, int64_t line, int64_t instruction)
{
    enum { FIRST_BYTE = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    for (int64_t end = 0; cursor_left(&table);) {
        uint8_t first = cursor_u8(&table);
        if (!(first & FIRST_BYTE))
            continue;
        int form = first >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed(&table);
        else if (form > SAME_LINE && form != NO_LOCATION)
            line += form - SAME_LINE;
        end += 2 * ((first & 7) + 1);
        if (end > instruction)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

uint32_t python_line(int minor_version, Cursor table, int32_t first_line, int32_t instruction)
{
    int64_t line = instruction < 0       ? first_line /* it has not begun to run */
                   : minor_version == 9  ? from_line_starts(table, first_line, instruction)
                   : minor_version == 10 ? from_ranges(table, first_line, instruction)
                                         : from_locations(table, first_line, instruction);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
