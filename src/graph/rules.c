#include "graph/rules.h"

const Rule rules[RULE_COUNT] = {
    [RULE_NONE] = {"observed", CONFIDENCE_LIKELY, "the trace shows it"},
    [RULE_UNFLAGGED_WAKER] = {"unflagged_waker", CONFIDENCE_GUESS,
                              "another program's thread ended a wait, and not an interrupt that "
                              "cut into it"},
    [RULE_GUESSED_WAKER] = {"guessed_waker", CONFIDENCE_GUESS,
                            "a timer ended a sleep, and not the thread that it cut into"},
    [RULE_TIMED_WAIT] = {"timed_wait", CONFIDENCE_LIKELY,
                         "a wait that timed out and was at once repeated is one wait"},
    [RULE_UNANSWERED] = {"unanswered", CONFIDENCE_LIKELY,
                         "a wait on one connection that timed out was for its peer"},
    [RULE_LOCK_HOLDER] =
        {"lock_holder", CONFIDENCE_LIKELY,
         "whoever ended the nearest wait for a lock also held it when a wait timed out"},
    [RULE_TURN_TAKING] = {"turn_taking", CONFIDENCE_GUESS,
                          "threads that wake each other in turn at one place share a lock or pool"},
    [RULE_CHANCE_WAIT] = {"chance_wait", CONFIDENCE_LIKELY,
                          "a brief wait after long work alone is no dependency"},
    [RULE_STOP_REQUEST] = {"stop_request", CONFIDENCE_GUESS,
                           "a thread that ends just as it is waited for, or with its process, was "
                           "told to stop"},
    [RULE_CPU_QUOTA] = {"cpu_quota", CONFIDENCE_GUESS,
                        "a thread that is often taken off a CPU which then stands idle has run out "
                        "of quota"},
    [RULE_IO_HELPER] = {"io_helper", CONFIDENCE_LIKELY,
                        "a helper that ends an I/O wait was itself waiting for the disk"},
    [RULE_BUSIEST_THREAD] = {"busiest_thread", CONFIDENCE_GUESS,
                             "the busiest thread of a program that outlives the trace sets its "
                             "pace"},
    [RULE_FORK_JOIN] = {"fork_join", CONFIDENCE_LIKELY,
                        "a parent also waits for the children that ended before it looked"},
    [RULE_WORKER_POOL] = {"worker_pool", CONFIDENCE_GUESS,
                          "busy siblings that end together take their jobs from one queue"},
    [RULE_POLL_LOOP] = {"poll_loop", CONFIDENCE_GUESS,
                        "sleeps that stop when another thread ends or calls are polling"},
    [RULE_PERIODIC_WAIT] = {"periodic_wait", CONFIDENCE_GUESS,
                            "waits that end on a regular grid do so however early they begin"},
    [RULE_AFFINITY] = {"affinity", CONFIDENCE_GUESS,
                       "a thread that waits for its CPUs while another is idle is pinned to them"},
    [RULE_EVENT_LOOP] = {"event_loop", CONFIDENCE_GUESS,
                         "a client's connections wait for each other only at the server's lock"},
    [RULE_RESUMED_REQUEST] = {"resumed_request", CONFIDENCE_GUESS,
                              "a request that its event loop set aside waited for what came just "
                              "before it went on"},
    [RULE_VM_REQUESTS] = {"vm_requests", CONFIDENCE_LIKELY,
                          "a guest that halts with a request in flight waits for it"},
    [RULE_VM_REPLIES] = {"vm_replies", CONFIDENCE_LIKELY,
                         "a guest that halts after sending, and resumes when a packet follows, "
                         "waits for that reply"},
    [RULE_VM_PAGE_FAULTS] = {"vm_page_faults", CONFIDENCE_LIKELY,
                             "a kernel worker that a vCPU wakes, and that then blocks, brings in a "
                             "page of the guest's"},
    [RULE_VM_BLOCKED_VCPU] =
        {"vm_blocked_vcpu", CONFIDENCE_GUESS,
         "a vCPU's thread that blocks on a disk is in a page fault, and not in its VMM's own I/O"},
    [RULE_VM_BACKGROUND] =
        {"vm_background", CONFIDENCE_GUESS,
         "requests that the guest's own timer starts are waited for, unless they are writes"},
    [RULE_VM_PAUSES] = {"vm_pauses", CONFIDENCE_LIKELY,
                        "a VM is paused while all its vCPUs sleep outside the guest"},
    [RULE_VM_UNFINISHED] =
        {"vm_unfinished", CONFIDENCE_LIKELY,
         "a thread of a VMM that stays blocked is serving a request of its guest"},
    [RULE_VM_IDLE] =
        {"vm_idle", CONFIDENCE_LIKELY,
         "a guest that halts with nothing in flight, until its timer or unasked input, is idle"},
    [RULE_GUEST_WAITS] = {"guest_waits", CONFIDENCE_LIKELY,
                          "a guest's thread waits for its held-up vCPU, or for the request that "
                          "ends just before its wait"},
};
