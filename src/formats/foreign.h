/* Formats that whywait knows of and does not read. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* What the data is and how to convert it, to follow "it is "; NULL if it is none of them. */
const char *foreign_format(const uint8_t *head, size_t size);
