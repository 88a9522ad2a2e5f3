/* The sched and task tracepoints. */
#include "formats/tracepoint/table.h"

#include <sched.h>

static bool decode_switch(const Fields *fields, Event *event)
{
    event->change.prev_comm = field_comm(fields, SWITCH_PREV_COMM);
    event->change.prev_tid = (int32_t)field_number(fields, SWITCH_PREV_PID);
    event->change.prev_prio = (int16_t)field_number(fields, SWITCH_PREV_PRIO);
    event->change.prev_state = task_state_from_number(field_number(fields, SWITCH_PREV_STATE));
    event->change.next_comm = field_comm(fields, SWITCH_NEXT_COMM);
    event->change.next_tid = (int32_t)field_number(fields, SWITCH_NEXT_PID);
    event->change.next_prio = (int16_t)field_number(fields, SWITCH_NEXT_PRIO);
    return true;
}

/* Old kernels also traced wake-ups of a task that was awake. */
static bool decode_wake(const Fields *fields, Event *event)
{
    uint64_t cpu = field_number(fields, WAKE_CPU);
    event->wake.comm = field_comm(fields, WAKE_COMM);
    event->wake.tid = (int32_t)field_number(fields, WAKE_PID);
    event->wake.prio = (int16_t)field_number(fields, WAKE_PRIO);
    event->wake.target_cpu = field_has(fields, WAKE_CPU) && cpu < MAX_CPUS ? cpu : NO_CPU;
    return !field_has(fields, WAKE_SUCCESS) || field_number(fields, WAKE_SUCCESS);
}

static bool decode_fork(const Fields *fields, Event *event)
{
    enum { COMM, PID, CLONE_FLAGS };
    event->fork.comm = field_comm(fields, COMM);
    event->fork.tid = (int32_t)field_number(fields, PID);
    if (field_has(fields, CLONE_FLAGS))
        event->fork.is_thread =
            field_number(fields, CLONE_FLAGS) & CLONE_THREAD ? ANSWER_YES : ANSWER_NO;
    return true;
}

static bool decode_exec(const Fields *fields, Event *event)
{
    enum { FILENAME, PID, OLD_PID };
    event->exec.filename = field_string(fields, FILENAME);
    event->exec.tid = (int32_t)field_number(fields, PID);
    event->exec.old_tid = (int32_t)field_number(fields, OLD_PID);
    return true;
}

static bool decode_exit(const Fields *fields, Event *event)
{
    enum { COMM, PID };
    event->task.comm = field_comm(fields, COMM);
    event->task.tid = (int32_t)field_number(fields, PID);
    return true;
}

static bool decode_rename(const Fields *fields, Event *event)
{
    enum { OLD_COMM, NEW_COMM, PID };
    event->rename.old_comm = field_comm(fields, OLD_COMM);
    event->rename.new_comm = field_comm(fields, NEW_COMM);
    event->rename.tid = field_has(fields, PID) ? (int32_t)field_number(fields, PID) : NO_TID;
    return true;
}

static bool decode_stat(const Fields *fields, Event *event, TaskState state, Answer iowait)
{
    enum { COMM, PID, DELAY };
    int64_t delay = field_number(fields, DELAY);
    event->wait_stat.comm = field_comm(fields, COMM);
    event->wait_stat.tid = (int32_t)field_number(fields, PID);
    event->wait_stat.delay = delay >= 0 && delay <= MAX_TIME ? delay : -1;
    event->wait_stat.state = state;
    event->wait_stat.iowait = iowait;
    return true;
}

static bool decode_stat_sleep(const Fields *fields, Event *event)
{
    return decode_stat(fields, event, TASK_SLEEPING, ANSWER_UNKNOWN);
}

static bool decode_stat_blocked(const Fields *fields, Event *event)
{
    return decode_stat(fields, event, TASK_BLOCKED, ANSWER_UNKNOWN);
}

static bool decode_stat_iowait(const Fields *fields, Event *event)
{
    return decode_stat(fields, event, TASK_BLOCKED, ANSWER_YES);
}

static bool decode_blocked_reason(const Fields *fields, Event *event)
{
    enum { PID, IO_WAIT, CALLER };
    event->wait_stat.function = field_string(fields, CALLER);
    event->wait_stat.tid = (int32_t)field_number(fields, PID);
    event->wait_stat.delay = -1;
    event->wait_stat.state = TASK_BLOCKED;
    event->wait_stat.iowait = field_number(fields, IO_WAIT) ? ANSWER_YES : ANSWER_NO;
    return true;
}

// clang-format off
#define TASK_FIELDS {"comm", VALUE_COMM, 1}, {"pid", VALUE_TID, 2}
#define WAKE_FIELDS {TASK_FIELDS, {"prio", VALUE_NUMBER, 3}, \
    {"target_cpu", VALUE_NUMBER, 5, FIELD_OPTIONAL}, {"success", VALUE_NUMBER, 4, FIELD_OPTIONAL}}
#define STAT_FIELDS {TASK_FIELDS, {"delay"}}, {"comm={comm+} pid={pid} delay={delay}"}

const TracepointType sched_tracepoints[] = {
    {"sched", "sched_switch", 4, EVENT_SWITCH, decode_switch,
     {{"prev_comm", VALUE_COMM, 1}, {"prev_pid", VALUE_TID, 2}, {"prev_prio", VALUE_NUMBER, 3},
      {"prev_state", VALUE_NUMBER, 4},
      {"next_comm", VALUE_COMM, 5}, {"next_pid", VALUE_TID, 6}, {"next_prio", VALUE_NUMBER, 7}},
     .printer = "__print_flags"},
    {"sched", "sched_waking", 20, EVENT_WAKING, decode_wake, WAKE_FIELDS},
    {"sched", "sched_wakeup", 17, EVENT_WAKEUP, decode_wake, WAKE_FIELDS},
    {"sched", "sched_wakeup_new", 114, EVENT_WAKEUP_NEW, decode_wake, WAKE_FIELDS},
    {"sched", "sched_migrate_task", 491, EVENT_MIGRATE, decode_wake,
     {TASK_FIELDS, {"prio", VALUE_NUMBER, 3}, {"dest_cpu", VALUE_NUMBER, 5}},
     {"comm={comm+} pid={pid} prio={prio}* dest_cpu={dest_cpu}"}},
    {"sched", "sched_process_fork", 239, EVENT_FORK, decode_fork,
     {{"child_comm", VALUE_COMM, 3}, {"child_pid", VALUE_TID, 4}},
     {"*pid={} child_comm={child_comm+} child_pid={child_pid}"}},
    {"task", "task_newtask", 235, EVENT_FORK, decode_fork,
     {{"comm", VALUE_COMM, 2}, {"pid", VALUE_TID, 1}, {"clone_flags", VALUE_HEX, 3}},
     {"pid={pid} comm={comm+} clone_flags={clone_flags} "}},
    {"sched", "sched_process_exec", 237, EVENT_EXEC, decode_exec,
     {{"filename", VALUE_TEXT, 1}, {"pid", VALUE_TID, 2}, {"old_pid", VALUE_TID, 3}},
     {"filename={filename+} pid={pid} old_pid={old_pid}"}},
    {"sched", "sched_process_exit", 238, EVENT_EXIT, decode_exit, {TASK_FIELDS},
     {"comm={comm+} pid={pid} prio=", "comm={comm+} pid={pid} tgid="}},
    {"task", "task_rename", 236, EVENT_RENAME, decode_rename,
     {{"oldcomm", VALUE_COMM, 2}, {"newcomm", VALUE_COMM, 3},
      {"pid", VALUE_TID, 1, FIELD_OPTIONAL}},
     {"pid={pid} oldcomm={oldcomm} newcomm={newcomm+} oom_score_adj=",
      "oldcomm={oldcomm} newcomm={newcomm+} oom_score_adj="}},
    {"sched", "sched_stat_sleep", 0, EVENT_WAIT_STAT, decode_stat_sleep, STAT_FIELDS},
    {"sched", "sched_stat_blocked", 0, EVENT_WAIT_STAT, decode_stat_blocked, STAT_FIELDS},
    {"sched", "sched_stat_iowait", 0, EVENT_WAIT_STAT, decode_stat_iowait, STAT_FIELDS},
    {"sched", "sched_blocked_reason", 18, EVENT_WAIT_STAT, decode_blocked_reason,
     {{"pid", VALUE_TID, 1}, {"io_wait", VALUE_NUMBER, 3, .old_name = "iowait"},
      {"caller", VALUE_FUNCTION, 2, FIELD_OPTIONAL}}},
    {0},
};
// clang-format on
