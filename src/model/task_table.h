/* The model's own view of a thread, and which one each tid means now. */
#pragma once

#include "model/thread.h"
#include "model/waker.h"

typedef struct {
    Thread thread;
    Comm comm;     /* `thread.name` as events spell it, to notice a change cheaply */
    Interval open; /* the current interval, which has no end yet */
    int64_t last_on_cpu;
    uint64_t last_closed; /* the buffer's ticket for the interval before `open` */

    Waker early; /* a wake-up that came while it was still on its CPU */
    bool has_early;

    /* While it waits for a CPU it may move between run queues. */
    int64_t queued_since, longest_queued;
    uint16_t queue;
    bool queue_is_known;

    ThreadId last_exited_child; /* the child or thread of its own that exited last, and when */
    int64_t last_child_exit;
    int32_t former_tid; /* of a leader whose tid another thread's exec took; else 0 */

    bool started;       /* `open` is valid */
    bool newborn;       /* forked, and not yet run */
    bool exiting;       /* past sched_process_exit */
    bool maybe_dead;    /* see TASK_DEAD_OR_PARKED */
    bool sleeps_for_io; /* in an interruptible wait that the kernel counts as iowait */
    bool ended;
    bool reuses_tid;
    bool sampled;
    bool switched_out;
    bool listed; /* among those whose state a loss would put in doubt */
    bool has_hint;
} Task;

enum { TID_PAGE_BITS = 10, TID_PAGE_SIZE = 1 << TID_PAGE_BITS };

typedef struct {
    GPtrArray *tasks; /* by ThreadId */
    Task **pages[MAX_TID / TID_PAGE_SIZE + 1];
    GHashTable *waiting_info;  /* tid -> Event: EVENT_THREAD_INFO on a task not yet seen */
    GHashTable *process_names; /* pid -> the last name given */
} TaskTable;

void task_table_init(TaskTable *table);
void task_table_clear(TaskTable *table);

static inline bool tid_is_valid(int32_t tid)
{
    return tid > 0 && tid <= MAX_TID;
}

/* The last task to have this valid tid, ended or not; or NULL. */
static inline Task *task_table_last(const TaskTable *table, int32_t tid)
{
    Task **page = table->pages[tid >> TID_PAGE_BITS];
    return page ? page[tid & (TID_PAGE_SIZE - 1)] : NULL;
}

/* The same for any number, such as an event's NO_TID or 0. */
static inline Task *task_table_find(const TaskTable *table, int32_t tid)
{
    return tid_is_valid(tid) ? task_table_last(table, tid) : NULL;
}

/* Begins a new lifetime of `tid`, or with 0 a CPU's idle task. */
Task *task_table_add(TaskTable *table, int32_t tid, int64_t now);

static inline Task *task_table_live(TaskTable *table, int32_t tid, int64_t now)
{
    Task *task = task_table_last(table, tid);
    return task && !task->ended ? task : task_table_add(table, tid, now);
}

/* As the kernel does when a thread other than the leader calls exec. */
void task_table_swap_tids(TaskTable *table, Task *a, Task *b);
/* Applies an EVENT_THREAD_INFO now, or when its task appears. */
void task_table_inform(TaskTable *table, int32_t tid, const Event *info, int64_t now);
/* Settles the names of processes and those that only hints gave, and the tids of displaced leaders.
 */
void task_table_finish(TaskTable *table);

void task_rename(Task *task, const Comm *comm, int64_t now);

/* Takes the name that an event gives in passing. An empty one may only mean "not given". */
static inline void task_note_name(Task *task, const Comm *comm, int64_t now)
{
    bool differs = memcmp(&task->comm, comm, sizeof *comm) != 0;
    if (G_UNLIKELY(differs && comm->text[0]) && !thread_is_idle(&task->thread))
        task_rename(task, comm, now);
}
