/* The inferences that an answer may rest on. A trace shows that one thread woke another; whatever
 * goes beyond that is a named rule, so that `report --explain` can say how much rests on it. */
#pragma once

typedef enum {
    RULE_NONE, /* the trace shows it */
    RULE_UNFLAGGED_WAKER,
    RULE_GUESSED_WAKER,
    RULE_TIMED_WAIT,
    RULE_UNANSWERED,
    RULE_LOCK_HOLDER,
    RULE_TURN_TAKING,
    RULE_CHANCE_WAIT,
    RULE_STOP_REQUEST,
    RULE_CPU_QUOTA,
    RULE_IO_HELPER,
    RULE_BUSIEST_THREAD,
    RULE_FORK_JOIN,
    RULE_WORKER_POOL,
    RULE_POLL_LOOP,
    RULE_PERIODIC_WAIT,
    RULE_AFFINITY,
    RULE_EVENT_LOOP,
    RULE_RESUMED_REQUEST,
    RULE_VM_REQUESTS,
    RULE_VM_REPLIES,
    RULE_VM_PAGE_FAULTS,
    RULE_VM_BLOCKED_VCPU,
    RULE_VM_BACKGROUND,
    RULE_VM_PAUSES,
    RULE_VM_UNFINISHED,
    RULE_VM_IDLE,
    RULE_GUEST_WAITS,
    RULE_COUNT,
} RuleId;

typedef enum {
    CONFIDENCE_LIKELY, /* another reading would be a coincidence */
    CONFIDENCE_GUESS,  /* the trace allows another reading as well */
} Confidence;

typedef struct {
    const char *name; /* as in JSON and docs/rules.md */
    Confidence confidence;
    const char *assumption; /* a clause: what is taken to be so */
} Rule;

extern const Rule rules[RULE_COUNT];
