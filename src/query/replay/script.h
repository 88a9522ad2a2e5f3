/* What each thread did, as steps that can be played again with other durations. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A trace shows only the waits that happened. A reading decides which others to suppose. */
typedef enum { READING_LIKELY, READING_LOOSE, READING_TIGHT, READING_COUNT } Reading;

/* Sets of readings. */
enum {
    IN_LIKELY = 1 << READING_LIKELY,
    IN_LOOSE = 1 << READING_LOOSE,
    IN_TIGHT = 1 << READING_TIGHT,
    IN_ALL = IN_LIKELY | IN_LOOSE | IN_TIGHT,
};

/* A channel is a semaphore with one receiver: its nth await ends at its nth signal. */
typedef enum {
    STEP_SIGNAL,   /* signals a channel, and in its readings first does a STEP_MEET */
    STEP_MEET,     /* waits until the channel's receiver is waiting for it */
    STEP_AWAIT,    /* waits for a channel's signal */
    STEP_PAUSE,    /* scales its delay by a factor; outside its readings, drops its work too */
    STEP_DEADLINE, /* likewise, but counts the delay from the previous deadline */
    STEP_SPEED,    /* scales the work of later steps by a factor */
} StepKind;

enum { OPERAND_BITS = 26 };

typedef struct {
    uint32_t kind : 3;               /* StepKind */
    uint32_t readings : 3;           /* in which it holds the thread up */
    uint32_t operand : OPERAND_BITS; /* a channel, or an index into Script.factors */
} Action;

/* The thread computes for `work`, acts, and then is off the CPUs for `delay`. Nanoseconds, as
 * recorded. */
typedef struct {
    float work, delay;
    Action action;
} Step;

typedef struct {
    GArray *steps;
    uint32_t pool;    /* the CPUs that it runs on */
    uint8_t required; /* the readings in which the run lasts until this part has ended */
    double weight;    /* the factor on the time that it keeps others off a CPU */
} Part;

enum { SHARED_POOL }; /* all the CPUs, less what the threads of other pools take */

typedef struct {
    GArray *parts;      /* Part */
    GArray *pool_sizes; /* uint32_t, in CPUs */
    GArray *factors;    /* double */
    uint32_t channel_count;
    double queueing; /* the factor on all waiting for a CPU */
} Script;

/* How long the script takes with its factors, or `as_recorded`; -1 if its threads wait for each
 * other, which only a damaged trace causes. Several threads may play one script at once. */
int64_t script_play(const Script *script, Reading reading, bool as_recorded);

void script_free(Script *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)
