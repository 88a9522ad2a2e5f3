/* Names kernel addresses: chooses a symbol table that is known to fit, and relocates it. */
#pragma once

#include "symbols/symbols.h"

#define KERNEL_IMAGE "[kernel.kallsyms]"

typedef struct Kernel Kernel;

/* `kallsyms` is the user's file, or NULL. */
Kernel *kernel_new(Trace *trace, const char *kallsyms, GError **error);
void kernel_free(Kernel *kernel);

void kernel_set_kallsyms(Kernel *kernel, const char *text, size_t size);
void kernel_set_build_id(Kernel *kernel, BuildId build_id);
void kernel_set_running(Kernel *kernel);
void kernel_map(Kernel *kernel, const Mapping *mapping);

/* Whether the traced kernel is known to be the build that this machine runs. */
bool kernel_is_running_build(Kernel *kernel);
/* `quietly` leaves out the warning that there is no table. */
Frame kernel_frame(Kernel *kernel, uint64_t address, bool is_return, bool quietly);
