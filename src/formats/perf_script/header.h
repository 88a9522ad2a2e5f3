/* The line that starts a record of `perf script`:
 *
 *     COMM [PID/]TID [CPU] [MISC] [TIME:] [PERIOD] EVENT: PAYLOAD */
#pragma once

#include "formats/text/lines.h"

#define AT_THE_END MAX_TIME

typedef struct {
    Text comm;
    int32_t tid, tgid;
    uint16_t cpu;
    bool timed;
    int64_t time;
    uint64_t period; /* 0 if not given */
    Text event;      /* as printed, without its colon; empty if it was left out */
    Text tracepoint; /* "sched_switch" of "sched:sched_switch"; empty for other events */
    Text payload;
} Header;

bool parse_header(Text line, Header *header);
/* What starts a record, in a trace with or without times. */
RecordTest header_test(bool timed);

/* "ADDRESS SYMBOL+0x1 (MODULE)" */
bool parse_perf_frame(Text line, Frame *frame);
/* Whether it starts like that, after an indent. */
bool looks_like_frame(Text line);
