/* The names that people gave their VMs. */
#pragma once

#include "graph/vm/vm.h"
#include "model/model.h"

/* Sets the `name` of each Vm that its VMM's command line or its cgroup names, unless another has
 * that name too. */
void name_vms(const Model *model, GPtrArray *vms);
