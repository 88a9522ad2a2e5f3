/* Turns the raw records of connections into events with the names of their endpoints. */
#pragma once

#include "record/bpf/request_protocol.h"
#include "record/reorder_buffer.h"

typedef struct RequestMarks RequestMarks;

RequestMarks *request_marks_new(void);
void request_marks_free(RequestMarks *marks);

void request_marks_name(RequestMarks *marks, const RawEndpoint *raw);
/* Call it when the transient strings are replaced. */
void request_marks_forget_names(RequestMarks *marks);
/* Of a RAW_REPLY or a RAW_CALL. */
void request_marks_add(RequestMarks *marks, const RawMark *raw, ReorderBuffer *out);

/* The mark for a connection that is open at the recording's `end`; false if it needs none. */
bool mark_open_connection(const RawConnection *connection, int64_t end, RawMark *mark);
