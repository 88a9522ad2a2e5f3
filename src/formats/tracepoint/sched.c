/* The sched and task tracepoints. */
#include "formats/tracepoint/decoder.h"

#include <sched.h>

static inline Comm record_comm(const Record *record, int field)
{
    const Field *place = &record->layout->fields[field];
    Comm comm = {{0}};
    if (G_UNLIKELY(place->placement != FIELD_INLINE || place->size != sizeof comm)) {
        Cursor text = record_text(record, field);
        return comm_from((const char *)text.at, cursor_left(&text));
    }
    /* The kernel leaves old bytes after the NUL. Millions of names pass here, so they are cleared
     * with a mask in place of a copy of variable length. */
    static const uint8_t keep[2 * sizeof comm] = {255, 255, 255, 255, 255, 255, 255, 255,
                                                  255, 255, 255, 255, 255, 255, 255, 255};
    const char *text = (const char *)record->bytes + place->offset;
    const uint8_t *mask = keep + sizeof comm - strnlen(text, sizeof comm - 1);
    for (size_t i = 0; i < sizeof comm; i++)
        comm.text[i] = (char)(text[i] & mask[i]);
    return comm;
}

static inline bool record_tid(const Record *record, int field, int32_t *tid)
{
    int64_t number = record_number(record, field);
    *tid = (int32_t)number;
    if (G_LIKELY(number >= 0 && number < MAX_TID))
        return true;
    record->set->trace->quality.malformed++;
    return false;
}

/* Every kernel marks preemption with a bit above the last state that it prints. */
static TaskState state_from_flags(const GArray *flags, uint64_t number)
{
    char letters[2 * 32];
    size_t length = 0;
    uint64_t printed = 0;
    for (guint i = 0; i < MIN(flags->len, sizeof letters / 2); i++) {
        NamedValue flag = g_array_index(flags, NamedValue, i);
        printed |= flag.value;
        if (number & flag.value) {
            letters[length++] = flag.name[0];
            letters[length++] = '|';
        }
    }
    if (number == 0 || printed == 0)
        return task_state_from_number(number);
    if (length == 0)
        return number > printed ? TASK_PREEMPTED : TASK_STATE_UNKNOWN;
    TaskState state = task_state_from_letters(letters, length - 1);
    return state == TASK_DEAD_OR_PARKED ? TASK_DEAD : state; /* the kernel's own x is death */
}

static TaskState decode_state(Layout *layout, uint64_t number)
{
    if (number >= KNOWN_STATES)
        return state_from_flags(layout->names[0], number);
    if (G_UNLIKELY(layout->states[number] == TASK_STATE_UNKNOWN))
        layout->states[number] = state_from_flags(layout->names[0], number);
    return layout->states[number];
}

static bool decode_switch(const Record *record, Event *event)
{
    enum { PREV_COMM, PREV_PID, PREV_PRIO, PREV_STATE, NEXT_COMM, NEXT_PID, NEXT_PRIO };
    event->change.prev_comm = record_comm(record, PREV_COMM);
    event->change.next_comm = record_comm(record, NEXT_COMM);
    event->change.prev_prio = (int16_t)record_number(record, PREV_PRIO);
    event->change.next_prio = (int16_t)record_number(record, NEXT_PRIO);
    event->change.prev_state = decode_state(record->layout, record_number(record, PREV_STATE));
    return record_tid(record, PREV_PID, &event->change.prev_tid) &&
           record_tid(record, NEXT_PID, &event->change.next_tid);
}

static bool decode_wake(const Record *record, Event *event)
{
    enum { COMM, PID, PRIO, CPU, SUCCESS };
    uint64_t cpu = record_number(record, CPU);
    event->wake.comm = record_comm(record, COMM);
    event->wake.prio = (int16_t)record_number(record, PRIO);
    event->wake.target_cpu = record_has(record, CPU) && cpu < MAX_CPUS ? cpu : NO_CPU;
    if (record_has(record, SUCCESS) && !record_number(record, SUCCESS))
        return false;
    return record_tid(record, PID, &event->wake.tid);
}

static bool decode_fork(const Record *record, Event *event)
{
    enum { COMM, PID, CLONE_FLAGS };
    event->fork.comm = record_comm(record, COMM);
    if (record_has(record, CLONE_FLAGS))
        event->fork.is_thread =
            record_number(record, CLONE_FLAGS) & CLONE_THREAD ? ANSWER_YES : ANSWER_NO;
    return record_tid(record, PID, &event->fork.tid);
}

static bool decode_exec(const Record *record, Event *event)
{
    enum { FILENAME, PID, OLD_PID };
    event->exec.filename = record_string(record, FILENAME);
    return record_tid(record, PID, &event->exec.tid) &&
           record_tid(record, OLD_PID, &event->exec.old_tid);
}

static bool decode_exit(const Record *record, Event *event)
{
    enum { COMM, PID };
    event->task.comm = record_comm(record, COMM);
    return record_tid(record, PID, &event->task.tid);
}

static bool decode_rename(const Record *record, Event *event)
{
    enum { OLD_COMM, NEW_COMM, PID };
    event->rename.old_comm = record_comm(record, OLD_COMM);
    event->rename.new_comm = record_comm(record, NEW_COMM);
    event->rename.tid = NO_TID;
    return !record_has(record, PID) || record_tid(record, PID, &event->rename.tid);
}

static bool decode_stat(const Record *record, Event *event, TaskState state, Answer iowait)
{
    enum { COMM, PID, DELAY };
    int64_t delay = record_number(record, DELAY);
    event->wait_stat.comm = record_comm(record, COMM);
    event->wait_stat.delay = delay >= 0 && delay <= MAX_TIME ? delay : -1;
    event->wait_stat.state = state;
    event->wait_stat.iowait = iowait;
    return record_tid(record, PID, &event->wait_stat.tid);
}

static bool decode_stat_sleep(const Record *record, Event *event)
{
    return decode_stat(record, event, TASK_SLEEPING, ANSWER_UNKNOWN);
}

static bool decode_stat_blocked(const Record *record, Event *event)
{
    return decode_stat(record, event, TASK_BLOCKED, ANSWER_UNKNOWN);
}

static bool decode_stat_iowait(const Record *record, Event *event)
{
    return decode_stat(record, event, TASK_BLOCKED, ANSWER_YES);
}

static bool decode_blocked_reason(const Record *record, Event *event)
{
    enum { PID, IO_WAIT };
    event->wait_stat.delay = -1;
    event->wait_stat.state = TASK_BLOCKED;
    event->wait_stat.iowait = record_number(record, IO_WAIT) ? ANSWER_YES : ANSWER_NO;
    return record_tid(record, PID, &event->wait_stat.tid);
}

// clang-format off
#define WAKE_FIELDS {"comm", "pid", "prio", "?target_cpu", "?success"}
#define STAT_FIELDS {"comm", "pid", "delay"}

const Decoder sched_decoders[] = {
    {"sched", "sched_switch", EVENT_SWITCH, decode_switch,
     {"prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid", "next_prio"},
     "__print_flags"},
    {"sched", "sched_waking", EVENT_WAKING, decode_wake, WAKE_FIELDS},
    {"sched", "sched_wakeup", EVENT_WAKEUP, decode_wake, WAKE_FIELDS},
    {"sched", "sched_wakeup_new", EVENT_WAKEUP_NEW, decode_wake, WAKE_FIELDS},
    {"sched", "sched_migrate_task", EVENT_MIGRATE, decode_wake, {"comm", "pid", "prio", "dest_cpu"}},
    {"sched", "sched_process_fork", EVENT_FORK, decode_fork, {"child_comm", "child_pid"}},
    {"task", "task_newtask", EVENT_FORK, decode_fork, {"comm", "pid", "clone_flags"}},
    {"sched", "sched_process_exec", EVENT_EXEC, decode_exec, {"filename", "pid", "old_pid"}},
    {"sched", "sched_process_exit", EVENT_EXIT, decode_exit, {"comm", "pid"}},
    {"task", "task_rename", EVENT_RENAME, decode_rename, {"oldcomm", "newcomm", "?pid"}},
    {"sched", "sched_stat_sleep", EVENT_WAIT_STAT, decode_stat_sleep, STAT_FIELDS},
    {"sched", "sched_stat_blocked", EVENT_WAIT_STAT, decode_stat_blocked, STAT_FIELDS},
    {"sched", "sched_stat_iowait", EVENT_WAIT_STAT, decode_stat_iowait, STAT_FIELDS},
    {"sched", "sched_blocked_reason", EVENT_WAIT_STAT, decode_blocked_reason, {"pid", "io_wait"}},
    {0},
};
// clang-format on
