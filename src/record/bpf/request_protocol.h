/* What the programs that mark requests say to the loader. */
#pragma once

#include "record/bpf/protocol.h"

enum {
    RAW_MAX_CONNECTIONS = 1 << 16,
    RAW_MAX_ENDPOINTS = 1 << 12,
    RAW_ADDRESS_SIZE = 108,
};

typedef struct {
    __u16 family, port;
    __u8 bytes[RAW_ADDRESS_SIZE]; /* an IP address, or a Unix socket's path */
} RawAddress;

/* It precedes every use of `id`. */
typedef struct {
    RawEvent event;
    RawAddress address;
    __u32 id;
} RawEndpoint;

/* The same bits as MarkFlags. */
enum {
    RAW_CONTINUED = 1,
    RAW_UNANSWERED = 2,
    RAW_OVERLAPPED = 4,
    RAW_IN_PARTS = 8,
    RAW_FIRST = 16,
    RAW_SILENT = 32,
    RAW_PENDING = 64,
    RAW_AFTER_TIMER = 128,
};

typedef enum { PHASE_IDLE, PHASE_READING, PHASE_WRITING } RawPhase;

/* One exchange on a connection: a request and its reply, or a call and its answer. */
typedef struct {
    __u64 began; /* a request's arrival; a call's last write */
    __u64 taken; /* a request's first read; the arrival of a call's answer */
    __u32 connection, endpoint;
    __s32 tid;       /* that read the request, or wrote the call */
    __s32 responder; /* that wrote a call's answer on this host, or RAW_NO_TID */
    __u32 bytes_in;
    __u16 flags;
    __u8 phase;   /* RawPhase */
    __u8 is_full; /* the last write left too little room for another */
} RawExchange;

/* RAW_REPLY, at each write of a reply, and RAW_CALL, as an answer is read. */
typedef struct {
    RawEvent event; /* .bytes */
    RawExchange exchange;
} RawMark;

/* The CPUs that receive and that read pass it between them: see MAP_VALUE_LEAD. */
typedef struct {
    __u32 inode; /* of a Unix socket; else 0 */
    __u8 accepted;

    /* The first arrival of data since `read_at`, if it is later than that. Each of the two has
     * one writer, so that the receive path and the reader need no lock. */
    __u64 arrived_at, read_at;
    __u64 written_at;
    RawExchange exchange;
} RawConnection;
_Static_assert(sizeof(RawConnection) == MAP_VALUE_LEAD + CACHE_LINE, "it would straddle lines");
