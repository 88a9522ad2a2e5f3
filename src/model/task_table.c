#include "model/task_table.h"

#include "base/intern.h"
#include "model/wait_functions.h"

static void task_free(void *data)
{
    Task *task = data;
    g_array_unref(task->thread.names);
    g_free(task);
}

void task_table_init(TaskTable *table)
{
    *table = (TaskTable){.tasks = g_ptr_array_new_with_free_func(task_free),
                         .waiting_info = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         .process_names = g_hash_table_new(NULL, NULL)};
}

void task_table_clear(TaskTable *table)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table->pages); i++)
        g_free(table->pages[i]);
    g_ptr_array_unref(table->tasks);
    g_hash_table_unref(table->waiting_info);
    g_hash_table_unref(table->process_names);
}

static void set_name(Task *task, const char *name, int64_t now)
{
    Thread *thread = &task->thread;
    task->comm = comm_from(name, sizeof task->comm);
    if (thread->names->len && thread->name == name)
        return;
    thread->name = name;
    g_array_append_val(thread->names, ((Naming){now, name}));
}

void task_rename(Task *task, const Comm *comm, int64_t now)
{
    set_name(task, intern(comm->text, sizeof comm->text), now);
}

static void apply_info(Task *task, const Event *info, int64_t now)
{
    Thread *thread = &task->thread;
    if (tid_is_valid(info->tgid) && info->tid == thread->tid)
        thread->pid = info->tgid;
    thread->target |= info->info.target;
    if (info->info.cgroup)
        thread->cgroup = info->info.cgroup;
    if (info->info.command)
        thread->command = info->info.command;
    if (info->info.affinity)
        thread->affinity = info->info.affinity;
    if (info->info.name && info->info.current) {
        set_name(task, info->info.name, now);
    } else if (info->info.name && thread->names->len == 0) {
        thread->name = info->info.name;
        task->has_hint = true;
    }
}

static void bind_tid(TaskTable *table, Task *task, int32_t tid)
{
    Task ***page = &table->pages[tid >> TID_PAGE_BITS];
    if (!*page)
        *page = g_new0(Task *, TID_PAGE_SIZE);
    (*page)[tid & (TID_PAGE_SIZE - 1)] = task;
    task->thread.tid = tid;
}

Task *task_table_add(TaskTable *table, int32_t tid, int64_t now)
{
    Task *task = g_new0(Task, 1);
    task->thread = (Thread){
        .id = table->tasks->len,
        .pid = tid ? NO_TID : 0,
        .parent = NO_THREAD,
        .name = tid ? intern_printf("<tid %d>", tid) : intern_string("<idle>"),
        .names = g_array_new(false, false, sizeof(Naming)),
        .first_exec = -1,
    };
    g_ptr_array_add(table->tasks, task);
    if (tid == 0)
        return task;
    task->reuses_tid = task_table_last(table, tid) != NULL;
    bind_tid(table, task, tid);
    const Event *info = g_hash_table_lookup(table->waiting_info, GINT_TO_POINTER(tid));
    if (info) {
        apply_info(task, info, now);
        g_hash_table_remove(table->waiting_info, GINT_TO_POINTER(tid));
    }
    return task;
}

void task_table_swap_tids(TaskTable *table, Task *a, Task *b)
{
    int32_t tid = a->thread.tid;
    bind_tid(table, a, b->thread.tid);
    bind_tid(table, b, tid);
}

void task_table_inform(TaskTable *table, int32_t tid, const Event *info, int64_t now)
{
    if (info->info.process_name)
        g_hash_table_insert(table->process_names, GINT_TO_POINTER(info->tgid),
                            (char *)info->info.process_name);
    Task *task = task_table_last(table, tid);
    if (task && !task->ended) {
        apply_info(task, info, now);
        return;
    }
    Event *held = g_hash_table_lookup(table->waiting_info, GINT_TO_POINTER(tid));
    if (!held) {
        g_hash_table_insert(table->waiting_info, GINT_TO_POINTER(tid),
                            g_memdup2(info, sizeof *info));
        return;
    }
    if (tid_is_valid(info->tgid))
        held->tgid = info->tgid;
    held->info.target |= info->info.target;
    if (info->info.cgroup)
        held->info.cgroup = info->info.cgroup;
    if (info->info.command)
        held->info.command = info->info.command;
    if (info->info.affinity)
        held->info.affinity = info->info.affinity;
    if (info->info.name && (info->info.current || !held->info.current || !held->info.name)) {
        held->info.name = info->info.name;
        held->info.current = info->info.current;
    }
}

/* Where a pid was reused, the name is that of its last process. */
static void name_process(const TaskTable *table, Thread *thread)
{
    const Task *leader = task_table_find(table, thread->pid);
    if (!leader || !leader->reuses_tid || thread->id >= leader->thread.id)
        thread->process_name =
            g_hash_table_lookup(table->process_names, GINT_TO_POINTER(thread->pid));
}

void task_table_finish(TaskTable *table)
{
    for (guint i = 0; i < table->tasks->len; i++) {
        Task *task = table->tasks->pdata[i];
        if (task->former_tid)
            task->thread.tid = task->former_tid;
        if (task->has_hint && task->thread.names->len == 0)
            set_name(task, task->thread.name, task->thread.start);
        name_process(table, &task->thread);
        if (!task->thread.role)
            task->thread.role = role_of_thread_name(task->thread.name);
    }
}
