#include "model/identity.h"

/* An event on another CPU can still carry the old name this long after a rename. */
#define RENAME_SETTLES_WITHIN MILLISECOND

Task *alias_of(const SchedState *sched, int32_t tid)
{
    Task *task = sched->aliases ? g_hash_table_lookup(sched->aliases, GINT_TO_POINTER(tid)) : NULL;
    return task && !task->ended ? task : NULL;
}

static bool may_exec_in_place_of(const SchedState *sched, const Task *task, const Task *leader)
{
    int32_t pid = task->thread.pid;
    bool leads = leader->thread.pid == NO_TID || leader->thread.pid == leader->thread.tid;
    bool belongs = pid == leader->thread.tid || (pid == NO_TID && !sched->trace->scoped);
    bool gone = leader->ended || (leader->exiting && leader->open.state == STATE_RUNNING);
    return leads && belongs && gone && !task->exiting && !task->ended && !leader->former_tid;
}

static void take_leaders_tid(SchedState *sched, Task *task, Task *leader)
{
    leader->former_tid = leader->thread.tid;
    task_table_swap_tids(&sched->tasks, task, leader);
    task->thread.pid = leader->thread.pid = task->thread.tid;
}

bool changed_tid(SchedState *sched, Task *current, int32_t tid)
{
    Task *other = task_table_find(&sched->tasks, tid);
    if (!other || other == current || thread_is_idle(&current->thread))
        return false;
    if (may_exec_in_place_of(sched, current, other))
        take_leaders_tid(sched, current, other);
    else if (other->thread.pid != NO_TID && may_exec_in_place_of(sched, other, current))
        take_leaders_tid(sched, other, current);
    return current->thread.tid == tid;
}

void settle_exec_tids(SchedState *sched, const Event *event)
{
    int32_t tid = event->exec.tid;
    int32_t old_tid = event->exec.old_tid;
    if (tid == old_tid || !tid_is_valid(tid) || !tid_is_valid(old_tid))
        return;
    Task *task = task_table_last(&sched->tasks, old_tid);
    if (task && !task->ended && !task->former_tid) {
        Task *leader = task_table_last(&sched->tasks, tid);
        take_leaders_tid(sched, task, leader ? leader : task_of(sched, tid, NULL));
    }
}

Task *named_task(SchedState *sched, int32_t tid, const Comm *comm)
{
    Task *task = task_of(sched, tid, NULL);
    if (task && G_UNLIKELY(memcmp(&task->comm, comm, sizeof *comm) != 0)) {
        const GArray *names = task->thread.names;
        bool stale = names->len > 1 &&
                     sched->now - g_array_index(names, Naming, names->len - 1).since <
                         RENAME_SETTLES_WITHIN &&
                     strncmp(g_array_index(names, Naming, names->len - 2).name, comm->text,
                             sizeof *comm - 1) == 0;
        if (!stale)
            task_note_name(task, comm, sched->now);
    }
    return task;
}
