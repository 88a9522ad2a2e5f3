/* The QEMU to be measured: whether it can be, before anything is probed. */
#pragma once

#include "record/tlb/qemu_layout.h"

#include <sys/types.h>

/* `program` is what `pid` is about to execute, or NULL if it already runs. */
QemuLayout *target_resolve(pid_t pid, const char *program, GError **error);
/* Fails if the process holds a KVM virtual machine. */
bool target_check_emulated(pid_t pid, GError **error);
/* Fails for a command line that rules out emulation, or that moves QEMU to another process. */
bool target_check_arguments(char *const *argv, GError **error);
