#include "model/wait_functions.h"

// clang-format off
#define LOCK(pattern, name) {pattern, WAIT_LOCK, NULL, RESOURCE_LOCK, name}
#define RUNTIME_LOCK(pattern, name) {pattern, WAIT_LOCK, NULL, RESOURCE_LOCK, name, true}
#define LOCK_WITHIN(pattern, kind, name) {pattern, WAIT_LOCK, NULL, RESOURCE_LOCK, name, true, .only_in = (kind)}
#define ROLE(pattern, which) {pattern, .role = (which)}
// clang-format on

static const WaitFunction in_kernel[] = {
    {"balance_dirty_pages*", WAIT_LIMIT, "dirty pages", RESOURCE_MEMORY, "dirty pages"},
    {"*mem_cgroup_handle_over_high*", WAIT_LIMIT, "memory.high"},
    {"*blkcg_maybe_throttle_current*", WAIT_LIMIT, "io.latency"},
    {"throttle_cfs_rq_work", WAIT_LIMIT, "cpu.max"},
    {"do_signal_stop", WAIT_STOPPED, "signal"},
    {"ptrace_stop*", WAIT_STOPPED, "debugger"},
    {"do_freezer_trap", WAIT_STOPPED, "freezer"},
    /* Where that is inlined. The three after it have the other waits within get_signal(). */
    {"get_signal", WAIT_STOPPED, "freezer"},
    {"do_exit"},
    {"*coredump*"},
    {"task_work_run"},
    {"__refrigerator", WAIT_STOPPED, "freezer"},
    {"do_swap_page", WAIT_PAGE_FAULT, NULL, RESOURCE_MEMORY, "swap"},
    {"shmem_swapin_*", WAIT_PAGE_FAULT, NULL, RESOURCE_MEMORY, "swap"},
    {"handle_userfault", WAIT_PAGE_FAULT, NULL, RESOURCE_MEMORY, "userfaultfd"},
    {"filemap_fault", WAIT_PAGE_FAULT},
    {"handle_mm_fault", WAIT_PAGE_FAULT},
    {"async_pf_execute", WAIT_PAGE_FAULT},
    {"do_nanosleep*", WAIT_SLEEP, "nanosleep"},
    {"futex_lock_pi*", WAIT_LOCK, "futex"},
    {"futex_wait*", WAIT_CONDITION, "futex"},
    {"*do_semtimedop*", WAIT_CONDITION, "semop"},
    {"*_sys_flock", WAIT_LOCK, "flock"},
    {"fcntl_setlk*", WAIT_LOCK, "fcntl"},
    {"ep_poll", WAIT_POLL, "epoll_wait"},
    {"do_epoll_wait", WAIT_POLL, "epoll_wait"},
    {"do_sys_poll", WAIT_POLL, "poll"},
    {"do_select", WAIT_POLL, "select"},
    {"io_cqring_wait*", WAIT_POLL, "io_uring_enter"},
    {"do_wait", WAIT_CHILD, "wait4"},
    {"*_sys_fsync", WAIT_SYNC, "fsync"},
    {"*_sys_fdatasync", WAIT_SYNC, "fdatasync"},
    {"__sys_accept4*", WAIT_ACCEPT, "accept"},
    {"__sys_connect*", WAIT_CONNECT, "connect"},
    {"*pipe_read", WAIT_READ, "read", RESOURCE_PIPE, "a pipe"},
    {"*pipe_write", WAIT_WRITE, "write", RESOURCE_PIPE, "a pipe"},
    {"vfs_read", WAIT_READ, "read"},
    {"vfs_write", WAIT_WRITE, "write"},
    {"__sys_recv*", WAIT_READ, "recv"},
    {"__sys_send*", WAIT_WRITE, "send"},
    {"sigsuspend*", WAIT_SIGNAL, "sigsuspend"},
    {"do_sigtimedwait*", WAIT_SIGNAL, "sigtimedwait"},
};

static const WaitFunction in_user_space[] = {
    /* C, and C++ by way of it. */
    LOCK("*pthread_mutex_timedlock*", "mutex"),
    LOCK("*pthread_mutex_clocklock*", "mutex"),
    LOCK("*pthread_rwlock_*", "rwlock"),
    LOCK("*lll_lock_wait_private", "libc's lock"),
    LOCK("*lll_lock_wait", "mutex"),
    {"*clock_nanosleep*", WAIT_SLEEP, "nanosleep"},
    /* Rust, whose newer mangling writes <Mutex>::lock. */
    RUNTIME_LOCK("*parking_lot::*::lock*_slow*", "mutex"),
    LOCK("*RwLock*::*_contended*", "rwlock"),
    LOCK("*Mutex>::lock*", "mutex"),
    /* What libraries commonly call their own. */
    LOCK("*Mutex::lock*", "mutex"),
    LOCK("*Mutex::Lock*", "mutex"),
    LOCK("*mutex::lock*", "mutex"),
    LOCK("*_mutex_lock*", "mutex"),
    /* CPython and Ruby. */
    RUNTIME_LOCK("take_gil*", "GIL"),
    RUNTIME_LOCK("PyEval_RestoreThread", "GIL"),
    RUNTIME_LOCK("PyEval_AcquireThread", "GIL"),
    {"PyThread_acquire_lock_timed", WAIT_LOCK, NULL, RESOURCE_LOCK, "Python lock",
     .unless_signalling = true},
    {"SemLock.__enter__", WAIT_LOCK, NULL, RESOURCE_LOCK, "multiprocessing lock",
     .unless_signalling = true},
    RUNTIME_LOCK("Semaphore.acquire", "semaphore"),
    RUNTIME_LOCK("gvl_acquire*", "GVL"),
    RUNTIME_LOCK("thread_sched_to_running*", "GVL"),
    RUNTIME_LOCK("rb_threadptr_execute_interrupts", "GVL"), /* what a stripped Ruby shows */
    LOCK_WITHIN("rb_thread_io_blocking_region", WAIT_CONDITION, "GVL"),
    RUNTIME_LOCK("rb_mutex_lock", "Ruby mutex"),
    {"rb_mutex_synchronize", WAIT_LOCK, NULL, RESOURCE_LOCK, "Ruby mutex", true,
     .only_in = WAIT_CONDITION, .only_untimed = true},
    {"rb_yield", .calls_back = true},
    /* HotSpot. */
    RUNTIME_LOCK("ObjectMonitor::enter*", "Java monitor"),
    RUNTIME_LOCK("ObjectMonitor::EnterI*", "Java monitor"),
    RUNTIME_LOCK("*locks.ReentrantLock*.lock*", "Java lock"),
    RUNTIME_LOCK("*locks.ReentrantReadWriteLock*.lock*", "Java lock"),
    RUNTIME_LOCK("*concurrent.Semaphore.acquire*", "semaphore"),
    RUNTIME_LOCK("*concurrent.Semaphore.tryAcquire*", "semaphore"),
    {"JVM_Sleep*", WAIT_SLEEP},
    /* PostgreSQL. */
    RUNTIME_LOCK("XactLockTableWait", "row lock"),
    RUNTIME_LOCK("MultiXactIdWait", "row lock"),
    RUNTIME_LOCK("LockTuple", "row lock"),
    RUNTIME_LOCK("LockRelation*", "table lock"),
    RUNTIME_LOCK("pg_advisory_*lock*", "advisory lock"),
    RUNTIME_LOCK("ProcSleep", "PostgreSQL lock"),
    RUNTIME_LOCK("LWLockAcquire*", "LWLock"),
    RUNTIME_LOCK("LWLockWaitForVar", "LWLock"),
    {"pg_sleep", WAIT_SLEEP},
    /* MySQL and MariaDB. A stripped InnoDB shows only the calls into it. */
    RUNTIME_LOCK("MDL_context::acquire_lock*", "metadata lock"),
    RUNTIME_LOCK("thr_multi_lock*", "table lock"),
    RUNTIME_LOCK("lock_wait_suspend_thread*", "row lock"),
    LOCK_WITHIN("handler::ha_index_*", WAIT_CONDITION, "row lock"),
    LOCK_WITHIN("handler::ha_rnd_*", WAIT_CONDITION, "row lock"),
    LOCK_WITHIN("handler::ha_*_row*", WAIT_CONDITION, "row lock"),
    /* SQLite's busy handler. A stripped library shows only its entry points. */
    LOCK_WITHIN("sqlite3_step", WAIT_SLEEP, "SQLite database lock"),
    LOCK_WITHIN("sqlite3_exec", WAIT_SLEEP, "SQLite database lock"),
    LOCK_WITHIN("sqlite3_prepare*", WAIT_SLEEP, "SQLite database lock"),
    LOCK_WITHIN("sqliteDefaultBusyCallback", WAIT_SLEEP, "SQLite database lock"),
    /* Go parks goroutines, not threads, on its sync.Mutex: only the runtime's own lock shows. */
    RUNTIME_LOCK("runtime.lock2", "Go runtime lock"),
    ROLE("runtime.sysmon", ROLE_MONITOR),
    ROLE("runtime.findRunnable", ROLE_GO_SCHEDULER),
    ROLE("runtime.findrunnable", ROLE_GO_SCHEDULER),
};

/* A stripped CPython does not show take_gil(), but the GIL lies within this exported variable. */
static const WaitFunction futex_symbols[] = {RUNTIME_LOCK("_PyRuntime*", "GIL")};

static const WaitFunction thread_names[] = {
    ROLE("GC Thread#*", ROLE_GARBAGE_COLLECTOR),
    ROLE("G1 Main Marker", ROLE_GARBAGE_COLLECTOR),
    ROLE("G1 Conc#*", ROLE_GARBAGE_COLLECTOR),
    ROLE("G1 Refine#*", ROLE_GARBAGE_COLLECTOR),
    ROLE("ParGC Thread*", ROLE_GARBAGE_COLLECTOR),
    ROLE("Shenandoah *", ROLE_GARBAGE_COLLECTOR),
    ROLE("ZWorker*", ROLE_GARBAGE_COLLECTOR),
    ROLE("ZDriver*", ROLE_GARBAGE_COLLECTOR),
    /* It runs the operations that stop the world, and the serial collector's whole pause. */
    ROLE("VM Thread", ROLE_GARBAGE_COLLECTOR),
    ROLE(".NET Server GC", ROLE_GARBAGE_COLLECTOR),
    ROLE(".NET BGC", ROLE_GARBAGE_COLLECTOR),
    ROLE("C1 CompilerThre", ROLE_COMPILER),
    ROLE("C2 CompilerThre", ROLE_COMPILER),
    ROLE(".NET Tiered*", ROLE_COMPILER),
    ROLE("VM Periodic Tas", ROLE_MONITOR),
    ROLE("G1 Service", ROLE_MONITOR),
    ROLE("Monitor Deflati", ROLE_MONITOR),
    ROLE("ZDirector", ROLE_MONITOR),
    ROLE("ZStat", ROLE_MONITOR),
    ROLE("jemalloc_bg_thd", ROLE_MONITOR),
};

static const WaitFunction *find(const WaitFunction *table, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        char first = table[i].pattern[0];
        if ((first == '*' || first == name[0]) && g_pattern_match_simple(table[i].pattern, name))
            return &table[i];
    }
    return NULL;
}

const WaitFunction *find_wait_function(const char *function, bool kernel)
{
    return kernel ? find(in_kernel, G_N_ELEMENTS(in_kernel), function)
                  : find(in_user_space, G_N_ELEMENTS(in_user_space), function);
}

const WaitFunction *find_futex_symbol(const char *symbol)
{
    return find(futex_symbols, G_N_ELEMENTS(futex_symbols), symbol);
}

/* In user space the outer frame knows better: the GIL's own mutex is the GIL. In the kernel the
 * inner one does: a page fault within a read is a page fault. */
const WaitFunction *more_telling(const WaitFunction *caller, const WaitFunction *callee)
{
    if (!caller || !callee)
        return caller ? caller : callee;
    bool outer_knows = caller->hides_futex ||
                       (caller->name && !callee->hides_futex && caller->kind == callee->kind);
    return outer_knows ? caller : callee;
}

bool is_python_signalling(const Frame *frame)
{
    static const char *const modules[] = {"/threading.py", "/queue.py", "/futures/thread.py",
                                          "/multiprocessing/pool.py", "/multiprocessing/queues.py"};
    for (size_t i = 0; frame->file && i < G_N_ELEMENTS(modules); i++) {
        if (g_str_has_suffix(frame->file, modules[i]))
            return true;
    }
    return false;
}

ThreadRole role_of_thread_name(const char *name)
{
    const WaitFunction *known = find(thread_names, G_N_ELEMENTS(thread_names), name);
    return known ? known->role : ROLE_PROGRAM;
}
