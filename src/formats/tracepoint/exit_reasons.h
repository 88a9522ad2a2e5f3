/* The kernel's names for the causes of a VM exit. All are interned. */
#pragma once

#include <stdint.h>

const char *intel_exit_reason(uint32_t number);
const char *amd_exit_reason(uint32_t number);
const char *arm_exit_reason(uint32_t type, uint32_t class);
/* From what the kernel or libtraceevent's plugin prints between "reason " and " rip". */
const char *printed_exit_reason(const char *printed);
