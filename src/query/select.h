/* The one selector: what WHO means on the command line, and whom to explain without it. */
#pragma once

#include "base/error.h"
#include "graph/vm/vm_finder.h"
#include "query/focus.h"

/* What a pid or a thread's name means if that thread belongs to a VM. */
typedef enum { PREFER_VMS, PREFER_THREADS } Preference;

/* WHO is a tid, a pid, or the name of a thread, a process or a VM. It takes in the threads and
 * children that those start. An unknown one is an error that lists the near ones. The model must be
 * finished. */
Focus *select_focus(const Model *model, VmFinder *vms, const char *who, Preference preference,
                    GError **error);
/* The recorded command, else the VMs, else an error that lists candidates. */
Focus *select_default_focus(const WaitGraph *graph, VmFinder *vms, GError **error);
/* All the VMs; NULL if there is none. */
Focus *select_all_vms(const Model *model, VmFinder *vms);
