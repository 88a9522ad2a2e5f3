/* How the BPF programs tell the loader what a thread waits on. An event carries only a RawSite.
 * The object in it is described once, by a RawObject, and again whenever another has taken its
 * slot in between. */
#pragma once

#include <linux/types.h>

enum {
    RAW_MAX_CALLS = 512,
    RAW_OBJECT_SLOTS = 1 << 14,
    RAW_NAME_SIZE = 256,   /* of one part of a path, and of a path given to a system call */
    RAW_PATH_LIMIT = 1024, /* no part of a path is added past this */
    RAW_PATH_PARTS = 32,
    RAW_COMMAND_SIZE = 2048,
    RAW_AFFINITY_WORDS = 16,
    RAW_EARLIER_WAITS = 4,
};

/* Where a system call's arguments say what it waits on. */
typedef enum {
    ARGUMENT_NONE,
    ARGUMENT_DESCRIPTOR,
    ARGUMENT_PATH,
    ARGUMENT_PATH_AT, /* a directory's descriptor, then a path */
    ARGUMENT_FUTEX,
    ARGUMENT_POLL,
    ARGUMENT_SELECT,
    ARGUMENT_EPOLL,
    ARGUMENT_FLOCK,
    ARGUMENT_FCNTL,
} RawArgument;

/* The loader fills in one for each system call, so the programs know no numbers. */
typedef struct {
    __u8 argument; /* RawArgument */
    /* Which argument, from 1, is the timeout; 0 for none. */
    __u8 timeout_pointer, timeout_number;
} RawCall;

enum {
    SITE_IN_CALL = 1,
    SITE_IN_FAULT = 2,
    SITE_TIMED = 4,
    SITE_IS_LOCK = 8,
    SITE_NO_DESCRIPTORS = 16, /* a poll of nothing, which is a sleep */
    SITE_CPU_LIMIT = 32,
    SITE_IO_LIMIT = 64,
};

/* All zero if nothing is known. */
typedef union {
    struct {
        __u32 object; /* 0 for none; its low bits are its slot */
        __u16 call;
        __u16 flags;
    };
    __u64 bits;
} RawSite;

typedef enum {
    OBJECT_FILE,        /* `text` */
    OBJECT_DEVICE,      /* `text` */
    OBJECT_FIFO,        /* `text` */
    OBJECT_LOCKED_FILE, /* `text`, and `pid` for the holder */
    OBJECT_ANONYMOUS,   /* `text` is one name, such as "[eventfd]" */
    OBJECT_PIPE,        /* `number` is the inode */
    OBJECT_SOCKET,      /* likewise; and the addresses, or a Unix socket's in `text` */
    OBJECT_FUTEX,       /* `number` is its address in process `pid` */
    OBJECT_SHARED_FUTEX,
    OBJECT_CGROUP, /* `text` */
} RawObjectType;

typedef struct {
    __u64 number;
    __s32 pid;
    __u16 family, local_port, remote_port;
    __u8 local[16], remote[16];
    __u8 type; /* RawObjectType */
    __u8 listening, accepted;
    __u8 cut; /* the path has more parts */
    __u16 text_size;
    /* A path's parts, innermost first, each ending in a NUL. */
    char text[RAW_PATH_LIMIT + RAW_NAME_SIZE] __attribute__((aligned(8)));
} RawObjectFacts;

/* A wait of a thread that was not being recorded. Times that have not come are 0. */
typedef struct {
    __u64 left_at, woken_at, resumed_at;
    __u64 cpu_time; /* that the thread had used when it began */
    RawSite site;   /* with no object */
    __u8 state;     /* RawState */
    __u8 origin;    /* RawOrigin */
} RawEarlierWait;
