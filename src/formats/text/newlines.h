/* Finding every line of a chunk at once, with the CPU's vector instructions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { NEWLINE_BLOCK = 64, NEWLINE_SLACK = 2 };

/* Writes the offset after each newline, and says how many. It reads whole blocks, so `text` is
 * padded to a multiple of NEWLINE_BLOCK with bytes other than newlines, and it may scribble on
 * NEWLINE_SLACK entries past the last. */
typedef size_t (*NewlineScanner)(const char *text, size_t size, uint32_t *starts);

size_t scan_newlines_portably(const char *text, size_t size, uint32_t *starts);
/* The best for this CPU; the portable one if WHYWAIT_NO_SIMD is set in the environment. */
NewlineScanner newline_scanner(void);
