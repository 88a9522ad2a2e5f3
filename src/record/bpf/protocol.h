/* What the BPF programs and their loader say to each other. None of it reaches a file. */
#pragma once

#include "record/bpf/python_processes.h"
#include "record/bpf/site_protocol.h"

enum {
    RAW_MAX_FRAMES = 127,    /* the kernel's default perf_event_max_stack */
    RAW_REGISTER_WORDS = 34, /* enough for the user registers at the start of either pt_regs */
    RAW_MAX_WALKED = 512,    /* frames */
    RAW_MAX_LINKS = 128,     /* of a chain of frame pointers */
    RAW_PAGE_SIZE = 4096,
    RAW_MAX_STACK_PAGES = 256,
    RAW_HASH_USED_ONCE = 1, /* a bit in the hash of a stack that has only one wait */
    RAW_PATH_SIZE = 256,
    RAW_NO_TID = -1,
    RAW_NO_CPU = 0xffff,
};

/* In a hash map with 8-byte keys, this much of a value shares a cache line with the key. If it
 * never changes, a lookup does not have to fetch that line from another CPU. */
enum { CACHE_LINE = 64, MAP_VALUE_LEAD = 8 };

/* Where struct pt_regs has these registers. Only arm64 has one for the return address. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
enum { RAW_FP = 4, RAW_PC = 16, RAW_SP = 19, RAW_RETURN_ADDRESS = RAW_PC };
#else
enum { RAW_FP = 29, RAW_RETURN_ADDRESS = 30, RAW_SP = 31, RAW_PC = 32 };
#endif

typedef enum { RAW_UNWIND_AUTO, RAW_UNWIND_FRAME_POINTERS, RAW_UNWIND_COPY } RawUnwind;
typedef enum { SCOPE_SYSTEM, SCOPE_PROCESS, SCOPE_CGROUP } RawScope;

/* The family is x86's instruction set, or arm64's kind of exception. */
typedef enum {
    EXIT_FIELD_VCPU,
    EXIT_FIELD_REASON,
    EXIT_FIELD_FAMILY,
    EXIT_FIELD_COUNT
} RawExitField;

/* Fixed when the programs are loaded, so that the verifier drops the code that is not wanted. */
typedef struct {
    __u64 cgroup_id;
    __s32 target_pid;
    __s32 own_pid;
    __s32 held_pid;      /* the command, which until its exec is a copy of the loader; or 0 */
    __u32 pid_namespace; /* its inode; 0 for the initial one */
    __u32 ring_count;
    __u32 cpu_count;      /* possible ones */
    __u32 wake_reader_at; /* bytes in a ring */
    __u32 buffer_slots;   /* in a RawCpuBuffer; 0 if those are not used */
    __u8 scope;           /* RawScope */
    __u8 unwind;          /* RawUnwind */
    __u8 stacks, summary;
    __u8 exits;
    /* What this kernel has. */
    __u8 exit_offsets[EXIT_FIELD_COUNT]; /* in kvm_exit's record; 0 for a field that it lacks */
    __u8 switch_has_state, request_is_second, has_fault_tracepoint;
} RawSettings;

typedef enum {
    RAW_THREAD, /* a RawThread; it precedes every other mention of the thread */
    RAW_FOUND,  /* .found, by a scan of all threads */
    RAW_SWITCH,
    RAW_WAIT_STACK,    /* the stack that the switch 1 ns before it promised */
    RAW_KNOWN_STACK,   /* .hash, by which RawTotalKeys name this stack */
    RAW_STACK_PAGE,    /* a RawStackPage */
    RAW_PYTHON_FRAMES, /* a PythonStack follows; it precedes the event that it is for */
    RAW_WAKING,
    RAW_WAKEUP_NEW,
    RAW_MIGRATE,
    RAW_FORK,
    RAW_EXEC, /* a RawExec */
    RAW_EXIT,
    RAW_RENAME, /* a RawThread with only the tid and the name */
    RAW_SAMPLE,
    RAW_BLOCK_ISSUE,
    RAW_BLOCK_COMPLETE,
    RAW_KVM_VCPU_WAKEUP,
    RAW_KVM_INJECT,
    RAW_KVM_ACCEPT_IRQ,
    RAW_KVM_IPI,
    RAW_KVM_ENTRY,
    RAW_KVM_EXIT,
    RAW_ENDPOINT,  /* a RawEndpoint */
    RAW_REPLY,     /* a RawMark */
    RAW_CALL,      /* likewise */
    RAW_OBJECT,    /* a RawObject */
    RAW_WAIT_SITE, /* .site, of the wait for a CPU that `tid` is coming out of */
    RAW_EARLIER,   /* a RawEarlierWaits */
    RAW_COMMAND,   /* a RawCommand */
    RAW_AFFINITY,  /* a RawAffinity */
    RAW_LOST,
    /* The loader makes these. */
    RAW_MAPS_LOST,
    RAW_MAP,       /* a RawMap */
    RAW_UNMAP_ALL, /* process `tid` is executing another program */
    RAW_EXTRA,     /* a RawExtra */
} RawKind;

enum {
    RAW_CONTEXT_MASK = 3, /* a Context */
    RAW_TASK = 1,
    RAW_SOFTIRQ = 2,
    RAW_HARDIRQ = 3,
    RAW_HAS_STACK = 4,      /* a RawStack follows */
    RAW_STACK_SKIPPED = 8,  /* the thread switches too fast for a stack at each wait */
    RAW_STACK_FOLLOWS = 16, /* for the wait that this switch ends */
    RAW_BUFFERED = 32,      /* it came in a RawCpuBuffer, so after any other of the same time */
};

typedef enum {
    RAW_PREEMPTED,
    RAW_YIELDED,
    RAW_SLEEPING,
    RAW_BLOCKED,
    RAW_IO_BLOCKED,
    RAW_IDLE,
    RAW_STOPPED,
    RAW_TRACED,
    RAW_PARKED,
    RAW_DEAD,
    RAW_RUNNING,
} RawState;

/* What a wake-up was made in. */
typedef enum {
    ORIGIN_THREAD,
    ORIGIN_LOOPBACK,
    ORIGIN_DISK,    /* the source is a dev_t */
    ORIGIN_TIMER,   /* the address of its function */
    ORIGIN_DEVICE,  /* an irq number */
    ORIGIN_SOFTIRQ, /* its number */
    ORIGIN_VECTOR,  /* a RawVector */
} RawOrigin;

typedef enum { VECTOR_OTHER, VECTOR_CALL_FUNCTION, VECTOR_IRQ_WORK, VECTOR_IPI } RawVector;

/* Tids are those of the loader's pid namespace; 0 is idle, RAW_NO_TID a thread out of scope. */
typedef struct {
    __u64 time;
    __s32 tid; /* on the CPU */
    __u16 cpu;
    __u8 kind, flags;
    union {
        struct {
            __s32 next;
            __s16 prev_prio, next_prio;
            __u8 state;
            __u8 in_iowait; /* though RAW_SLEEPING, as in io_uring */
        } change;
        struct {
            __u64 source;
            __s32 tid;
            __u16 cpu;
            __u8 prio_plus_one, origin;
        } wake;
        struct {
            __u64 since; /* when it left the CPU, or when the recording began */
            __u8 state;
        } found;
        struct {
            __u64 sector;
            __u32 device;
            __u32 bytes : 30, operation : 2;
        } block;
        struct {
            __u64 halted_ns;
            __u8 polled;
        } halt;
        struct {
            __s32 vcpu, vector;
        } interrupt;
        struct {
            __s32 vcpu;
            __u32 reason, family;
        } exit;
        struct {
            __s32 tid, tgid;
        } child;
        __u64 hash;
        __u64 address;
        __u64 lost;
        __u32 bytes;
    };
    RawSite site;
} RawEvent;

/* `words` holds, in this order and innermost first:
 * - the kernel's addresses;
 * - the user's addresses, by frame pointers; or a pc and an sp for each frame that was walked;
 * - where `has_registers`, RAW_REGISTER_WORDS of the first frame that was not;
 * - the two words that its frame pointer points to, and so on for each link of that chain;
 * - in a scan, `copied` bytes of the user stack. Other copies come as RawStackPages. */
typedef struct {
    __u32 stands_for; /* ns of short waits, its own included, that it is the sample of; or 0 */
    __u32 copied;
    __u8 kernel_count, user_count, link_count;
    __u8 has_registers, in_exec;
    __u16 walked_count;
    __u64 address_space;  /* tells one program of one process from all others; or 0 */
    __u64 thread_pointer; /* only in a scan */
    __u64 words[];
} RawStack;

/* Part of the user stack of the event that follows, with the same time and CPU. */
typedef struct {
    RawEvent event; /* .address */
    __u8 bytes[RAW_PAGE_SIZE];
} RawStackPage;

typedef struct {
    RawEvent event;
    __u64 cgroup_id;
    __u64 running_since; /* on event.cpu; 0 if it is not there, or is no news */
    __s32 tid, tgid;
    char comm[16];
    __u64 is_target; /* of a scoped recording */
} RawThread;

typedef struct {
    RawEvent event; /* .child.tid is the tid before the exec */
    char filename[RAW_PATH_SIZE];
} RawExec;

/* What event.site.object stands for from now on. It ends with the last byte of its text. */
typedef struct {
    RawEvent event;
    RawObjectFacts facts;
} RawObject;

static inline __u64 raw_object_size(const RawObject *object)
{
    return (__builtin_offsetof(RawObject, facts.text) + object->facts.text_size + 7) & ~7ULL;
}

typedef struct {
    RawEvent event;
    __u64 running_since; /* as in RawThread */
    __u64 cpu_time;
    __u32 latest; /* counts waits, so that it gives the newest one's place in the ring */
    RawEarlierWait waits[RAW_EARLIER_WAITS];
} RawEarlierWaits;

typedef struct {
    RawEvent event;
    __u64 size; /* of the whole, which `text` may not hold */
    char text[RAW_COMMAND_SIZE];
} RawCommand;

typedef struct {
    RawEvent event;
    __u64 mask[RAW_AFFINITY_WORDS];
} RawAffinity;

/* Drops on one CPU. */
typedef struct {
    __u64 events;    /* since its last RAW_LOST */
    __u64 threads;   /* for want of room in the table of threads */
    __u64 summed_ns; /* likewise, in the table of totals */
} RawLoss;

typedef struct {
    __u64 stack_hash;
    __s32 tid;
    __u16 state; /* RawState */
    __u16 generation;
} RawTotalKey;

typedef struct {
    __u64 waiting_ns, runnable_ns, count;
} RawTotal;

typedef enum {
    SCAN_START,   /* adopt the targets, and report how each is found */
    SCAN_OVERDUE, /* give the stacks that are owed since before `overdue_before` */
    SCAN_OPEN,    /* report every wait that has not ended */
} RawScan;

/* What the loader changes as it goes. */
typedef struct {
    __u64 overdue_before;
    __u64 started; /* set by the first scan, on the kernel's clock */
    __u32 armed;
    __u32 scan; /* RawScan */
    __u32 generation;
    __u32 resume_hook; /* a program runs just after each switch */
    __u8 has_called;   /* some server has written to a connection that it opened */
} RawControl;
