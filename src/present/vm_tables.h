/* The parts of a report that only VMs have, for the terminal and as JSON. */
#pragma once

#include "present/json.h"
#include "query/report.h"

/* Its devices, and how its vCPUs' running time splits. Nothing unless the focus is VMs. */
void write_vm_text(FILE *out, const Report *report);
/* Adds `vcpu_running`, `vms` and `guests`. */
void add_vm_json(json_t *document, const Report *report);
