/* The sleeper's side of a wait: what it asked the kernel for, and on which file, socket, lock or
 * limit. What ended the wait is the other side, and belongs to the wake-up.
 *
 * Resources and wait sites are interned, so that two waits for the same thing have the same id. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef uint32_t ResourceId; /* dense; 0 is none */
typedef uint32_t WaitSiteId; /* dense; 0 is unknown */

/* Recordings store these two enumerations by value: add at the end. */
typedef enum {
    RESOURCE_NONE,
    RESOURCE_FILE,   /* named by its path */
    RESOURCE_SOCKET, /* by its far end, or by the address that it listens on or was accepted from */
    RESOURCE_PIPE,   /* by a FIFO's path, or "pipe:[INODE]"; also an eventfd */
    RESOURCE_LOCK,   /* a futex, by its symbol or address; a locked file's path; "GIL" */
    RESOURCE_CHILD,
    RESOURCE_MEMORY, /* "swap", "dirty pages" */
    RESOURCE_CGROUP, /* by its path; the site's call says which of its limits */
    RESOURCE_DEVICE, /* a terminal, a block device, an io_uring */
    RESOURCE_KIND_COUNT,
} ResourceKind;

typedef enum {
    WAIT_UNKNOWN,
    WAIT_SLEEP,     /* deliberate: for nothing but time */
    WAIT_LOCK,      /* for another's critical section to end */
    WAIT_CONDITION, /* a futex or semaphore that is not known to be a lock */
    WAIT_POLL,      /* poll, select, epoll or io_uring; the resource is what became ready */
    WAIT_READ,
    WAIT_WRITE,
    WAIT_SYNC,
    WAIT_ACCEPT,
    WAIT_CONNECT,
    WAIT_CHILD,
    WAIT_PAGE_FAULT,
    WAIT_LIMIT,
    WAIT_STOPPED,
    WAIT_SIGNAL, /* pause, sigsuspend, sigtimedwait */
    WAIT_OTHER,  /* any other system call */
    WAIT_KIND_COUNT,
} WaitKind;

typedef struct {
    ResourceKind kind;
    /* Tells apart those of one kind and name, such as two connections to one server. For a futex it
     * is the process that it is private to; for a socket, see sockets.h. */
    uint64_t key;
    const char *name; /* interned; NULL only for id 0 */
    /* The local process at the far end, the lock's holder or the child, as last known; else 0. */
    int32_t peer_pid;
} Resource;

typedef struct {
    WaitKind kind;
    /* Interned, or NULL: the system call. For WAIT_LIMIT, the limit: "cpu.max", "memory.high",
     * "io.max" or "dirty pages". For WAIT_STOPPED, "signal", "debugger" or "freezer". */
    const char *call;
    ResourceId resource;
    bool timed; /* it is known to have had a timeout */
} WaitSite;

/* Not thread-safe: only a reader's ordered stage and the model that it feeds add to it. */
typedef struct ResourceTable ResourceTable;

ResourceTable *resource_table_new(void);
void resource_table_free(ResourceTable *table);
/* From now on, names pass through `filter` as they are added. */
void resource_table_filter_names(ResourceTable *table,
                                 const char *(*filter)(ResourceKind kind, const char *name));

/* A resource is the same if its kind, key and name are. A `peer_pid` replaces the one before. */
ResourceId resource_add(ResourceTable *table, const Resource *resource);
/* All zero for id 0. */
Resource resource_at(const ResourceTable *table, ResourceId id);
/* One more than the largest id. */
uint32_t resource_count(const ResourceTable *table);

WaitSiteId wait_site_add(ResourceTable *table, const WaitSite *site);
/* All zero for id 0. */
WaitSite wait_site_at(const ResourceTable *table, WaitSiteId id);
uint32_t wait_site_count(const ResourceTable *table);

/* Interned: the name without an inode or an address, which differ from one run to the next. */
const char *resource_stable_name(const char *name);

/* A recording has this fact if its resources were seen, and are not only inferred from stacks. */
#define FACT_WAIT_SITES "wait_sites"

/* "file", "socket" and so on. */
const char *resource_kind_name(ResourceKind kind);
/* "sleep", "lock", "page-fault" and so on. */
const char *wait_kind_name(WaitKind kind);
