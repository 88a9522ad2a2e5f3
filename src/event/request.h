/* What the recorder saw of a server's connections. */
#pragma once

#include <stdint.h>

/* Stored by value in recordings. */
typedef enum {
    MARK_CONTINUED = 1, /* a further write of a reply that has been marked before */
    MARK_UNANSWERED =
        2, /* no write: the connection or the recording ended, or the client went on */
    MARK_OVERLAPPED = 4,    /* the request arrived before the reply to the one before had ended */
    MARK_IN_PARTS = 8,      /* more of it arrived after the first read */
    MARK_FIRST = 16,        /* the first that was seen on its connection */
    MARK_SILENT = 32,       /* no request: the connection ended without having carried one */
    MARK_PENDING = 64,      /* with MARK_UNANSWERED: it was the recording that ended */
    MARK_AFTER_TIMER = 128, /* a timer of the writer's event loop had just come due */
} MarkFlags;

/* The event's task has written to a connection that its process accepted. */
typedef struct {
    const char *endpoint;  /* where it was accepted: "127.0.0.1:8080", or a Unix socket's path */
    int64_t arrived, read; /* the request's first data */
    uint32_t connection;
    int32_t reader; /* a tid */
    uint32_t bytes_in, bytes_out;
    uint8_t flags; /* MarkFlags */
} ReplyMark;

/* The event's task, which serves requests, has read an answer that its process was waiting for. */
typedef struct {
    const char *peer; /* the endpoint that was called; NULL for a client, in mid-request */
    int64_t sent, arrived;
    int32_t sender;    /* a tid */
    int32_t responder; /* the tid that wrote the answer, or NO_TID if it came from elsewhere */
} CallMark;
