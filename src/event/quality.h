/* The one account of what is wrong with a trace. Whoever meets a fault and survives it adds to a
 * counter here. The trust section, the pages, `info`, the JSON and --strict read nothing else, and
 * a recording carries its recorder's counters by name.
 *
 * A row is ROW(name, severity, statement, advice). The name is the member of Quality, the key in
 * JSON and the name in a recording, so it never changes. In the statement, '#' is the count and
 * "{one|many}" agrees with it; one with no '#' is a yes-or-no matter, and a boolean in JSON. A row
 * with advice becomes a warning by itself. One with NULL leaves that to the code that counts it,
 * which can say where. docs/quality.md lists the rows. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    QUALITY_LOSS,  /* something that happened is missing or unreadable; --strict fails */
    QUALITY_DOUBT, /* the trace is as it was recorded, but an answer may be less exact */
} QualitySeverity;

/* clang-format off */
#define QUALITY_COUNTERS(ROW) \
    ROW(gaps, QUALITY_LOSS, "events were lost in # {place|places}", NULL) \
    ROW(lost_events, QUALITY_LOSS, "at least # {event is|events are} missing", NULL) \
    ROW(truncated, QUALITY_LOSS, "the trace is cut off", NULL) \
    ROW(malformed, QUALITY_LOSS, \
        "the trace is damaged, and # {line or record was|lines or records were} skipped", NULL) \
    ROW(out_of_order, QUALITY_LOSS, "time runs backwards at # {event|events}", NULL) \
    ROW(wild_timestamps, QUALITY_LOSS, \
        "# {event has|events have} an impossible timestamp", \
        "the time of a neighbour is used instead") \
    ROW(lost_tlb_hits, QUALITY_LOSS, \
        "# {event|events} of the TLB probes {was|were} lost, so flushes are missing", \
        "give the recorder a CPU of its own") \
    ROW(shortened_flight, QUALITY_DOUBT, \
        "the flight recorder ran out of room, and kept less time than --last asked for", NULL) \
    ROW(untracked_threads, QUALITY_LOSS, \
        "the recorder's table of threads was full # {time|times}, so some threads are missing", \
        "record with a larger --max-threads") \
    ROW(unsummed_ns, QUALITY_LOSS, \
        "the recorder's table of stacks was full, so # ns of waiting {is|are} missing from the " \
        "totals", "record with a larger --max-stacks") \
    ROW(missed_switches, QUALITY_DOUBT, \
        "# context {switch is|switches are} missing from the trace", NULL) \
    ROW(impossible_states, QUALITY_DOUBT, \
        "the idle task is said to sleep at # {switch|switches}, which was ignored", NULL) \
    ROW(shifted_states, QUALITY_DOUBT, \
        "the kernel recorded each task state one too high, so idle cannot be told from preempted", \
        NULL) \
    ROW(dropped_packets, QUALITY_LOSS, "Perfetto dropped packets in # {place|places}", \
        "record with a larger buffer, or a shorter drain_period_ms") \
    ROW(unreadable_packets, QUALITY_DOUBT, \
        "# {packet was|packets were} skipped, because the names that they refer to were lost", \
        "record with incremental_state_config { clear_period_ms: 5000 }") \
    ROW(skipped_samples, QUALITY_DOUBT, "the stacks of # {sample are|samples are} missing", \
        "sample at a lower frequency") \
    ROW(unrecorded_cpus, QUALITY_DOUBT, \
        "# {CPU was|CPUs were} not recorded, so a wait may hide a run there", NULL) \
    ROW(partly_read, QUALITY_DOUBT, \
        "the file also holds events of another clock or machine, which are left out", NULL) \
    /* Add rows above this line. */
/* clang-format on */

#define QUALITY_MEMBER(name, ...) uint64_t name;
typedef struct {
    QUALITY_COUNTERS(QUALITY_MEMBER)
} Quality;
#undef QUALITY_MEMBER

typedef struct {
    const char *name;
    size_t offset; /* in Quality */
    QualitySeverity severity;
    const char *statement, *advice;
} QualityCounter;

enum { QUALITY_COUNTER_COUNT = sizeof(Quality) / sizeof(uint64_t) };
extern const QualityCounter quality_counters[QUALITY_COUNTER_COUNT];

/* NULL for a name that this release does not know. */
const QualityCounter *quality_counter_named(const char *name);
uint64_t quality_count(const Quality *quality, const QualityCounter *counter);
/* Saturates, since a file may claim any count. */
void quality_add(Quality *quality, const QualityCounter *counter, uint64_t count);
bool quality_is_yes_or_no(const QualityCounter *counter);
/* "events were lost in 2 places" */
char *quality_statement(const Quality *quality, const QualityCounter *counter);

/* The first kind of loss that was counted, or NULL. */
const QualityCounter *quality_first_loss(const Quality *quality);
/* A sentence for each counter that is not 0, losses first. The first sentence always says whether
 * anything was lost. `remark`, which may be NULL, is joined to it after a semicolon. */
GPtrArray *quality_sentences(const Quality *quality, const char *remark);
