/* A task's birth, names and death, and the scheduler's accounts of its waits. The key after a name
 * is sought from the right, since the name may imitate it. */
#include "formats/text/payload.h"

#include <sched.h>

/* Reads "comm=NAME pid=1 " and gives the fields after it. */
static bool read_task(Text text, Comm *comm, int32_t *tid, Text *fields)
{
    take_spaces(&text);
    if (!take(&text, "comm=") || !take_last_through(&text, " pid=", fields))
        return false;
    *comm = text_comm(text);
    return take_tid(fields, tid) && take(fields, " ");
}

static bool decode_fork(Text text, Event *event)
{
    Text child;
    if (!take_last_through(&text, " child_pid=", &child) || !take_tid(&child, &event->fork.tid))
        return false;
    /* The parent's pid comes first, as " pid=" or " parent_pid=". */
    for (Text before; take_through(&text, " child_comm=", &before);) {
        int32_t parent;
        if (take_last_tid(&before, &parent) && ends_with(before, "pid=")) {
            event->fork.comm = text_comm(text);
            return true;
        }
    }
    return false;
}

static bool decode_newtask(Text text, Event *event)
{
    Text fields;
    uint64_t flags;
    take_spaces(&text);
    if (!take(&text, "pid=") || !take_tid(&text, &event->fork.tid) || !take(&text, " comm=") ||
        !take_last_through(&text, " clone_flags=", &fields) || !take_hex(&fields, &flags))
        return false;
    event->fork.comm = text_comm(text);
    event->fork.is_thread = flags & CLONE_THREAD ? ANSWER_YES : ANSWER_NO;
    return take(&fields, " ");
}

static bool decode_exec(Text text, Event *event)
{
    take_spaces(&text);
    if (!take(&text, "filename=") || !take_last_tid(&text, &event->exec.old_tid) ||
        !take_last(&text, " old_pid=") || !take_last_tid(&text, &event->exec.tid) ||
        !take_last(&text, " pid="))
        return false;
    event->exec.filename = text_intern(text);
    return true;
}

static bool decode_exit(Text text, Event *event)
{
    Text fields;
    return read_task(text, &event->task.comm, &event->task.tid, &fields) && take(&fields, "prio=");
}

static bool decode_rename(Text text, Event *event)
{
    Text old_name;
    Text adjustment;
    take_spaces(&text);
    event->rename.tid = NO_TID;
    if (take(&text, "pid=") && !(take_tid(&text, &event->rename.tid) && take(&text, " ")))
        return false;
    if (!take(&text, "oldcomm=") || !take_last_through(&text, " oom_score_adj=", &adjustment) ||
        !take_through(&text, " newcomm=", &old_name))
        return false;
    /* If what is left is too long for a name, that key was part of the old one. */
    for (Text more; text_length(text) > MAX_NAME_LENGTH && take_through(&text, " newcomm=", &more);)
        old_name.end = more.end;
    event->rename.old_comm = text_comm(old_name);
    event->rename.new_comm = text_comm(text);
    return true;
}

static bool decode_stat(Text text, Event *event, TaskState state, Answer iowait)
{
    Text fields;
    int64_t delay;
    if (!read_task(text, &event->wait_stat.comm, &event->wait_stat.tid, &fields) ||
        !find_integer(fields, "delay=", &delay))
        return false;
    event->wait_stat.delay = delay >= 0 && delay <= MAX_TIME ? delay : -1;
    event->wait_stat.state = state;
    event->wait_stat.iowait = iowait;
    return true;
}

static bool decode_stat_sleep(Text text, Event *event)
{
    return decode_stat(text, event, TASK_SLEEPING, ANSWER_UNKNOWN);
}

static bool decode_stat_blocked(Text text, Event *event)
{
    return decode_stat(text, event, TASK_BLOCKED, ANSWER_UNKNOWN);
}

static bool decode_stat_iowait(Text text, Event *event)
{
    return decode_stat(text, event, TASK_BLOCKED, ANSWER_YES);
}

/* Android's "pid=1 iowait=0 caller=f+0x1/0x2"; Perfetto and -R write io_wait. */
static bool decode_blocked_reason(Text text, Event *event)
{
    Text pid;
    int64_t iowait;
    if (!find_field(text, "pid=", &pid) || !take_tid(&pid, &event->wait_stat.tid) ||
        !(find_integer(text, "iowait=", &iowait) || find_integer(text, "io_wait=", &iowait)))
        return false;
    event->wait_stat.delay = -1;
    event->wait_stat.state = TASK_BLOCKED;
    event->wait_stat.iowait = iowait ? ANSWER_YES : ANSWER_NO;
    return true;
}

const PayloadType task_payloads[] = {
    {"sched_process_fork", EVENT_FORK, decode_fork},
    {"task_newtask", EVENT_FORK, decode_newtask},
    {"sched_process_exec", EVENT_EXEC, decode_exec},
    {"sched_process_exit", EVENT_EXIT, decode_exit},
    {"task_rename", EVENT_RENAME, decode_rename},
    {"sched_stat_sleep", EVENT_WAIT_STAT, decode_stat_sleep},
    {"sched_stat_blocked", EVENT_WAIT_STAT, decode_stat_blocked},
    {"sched_stat_iowait", EVENT_WAIT_STAT, decode_stat_iowait},
    {"sched_blocked_reason", EVENT_WAIT_STAT, decode_blocked_reason},
    {0},
};
