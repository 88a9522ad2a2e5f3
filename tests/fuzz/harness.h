#pragma once

#include "formats/read.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Reads `data` as `format` into the model, and aborts unless time is conserved. */
void fuzz_format(const Format *format, const uint8_t *data, size_t size);
