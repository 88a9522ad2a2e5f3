/* One record of a perf.data. See perf_event_open(2), and perf.data-file-format.txt in Linux. */
#pragma once

#include "formats/perf_data/attr.h"

#include <linux/perf_event.h>

/* The types that the tools add to the kernel's. */
enum {
    RECORD_FIRST_OF_TOOLS = 64,
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE = 71,
    RECORD_THREAD_MAP = 73,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    RECORD_FIRST_OF_SIMPLEPERF = 32768,
};

enum { RECORD_HEADER_SIZE = 8, BRANCH_SIZE = 24 /* from, to and flags */ };

#define AT_THE_END MAX_TIME

typedef struct {
    uint32_t type;
    uint16_t misc, size;
    Cursor body;

    /* From record_parse(): what the attr's sample_type gives. */
    Attr *attr;
    int64_t time;     /* 0 if not given, as in the records that perf makes up at its start */
    int32_t pid, tid; /* NO_TID if not given */
    uint16_t cpu;
    uint64_t ip, period;
    Cursor chain, raw, branches, user_registers, user_stack;
} PerfRecord;

typedef enum { FRAME_WHOLE, FRAME_PARTIAL, FRAME_INVALID } Framing;

/* Sets the header and the body, and moves past the record only if it is whole. */
Framing record_take(Cursor *records, PerfRecord *record);
/* For the kernel's types. False if the record is damaged, or of no known attr. */
bool record_parse(const Attrs *attrs, PerfRecord *record);
/* Newer versions of `perf record --off-cpu` put the sleeper and its wait in the raw data. */
bool record_parse_off_cpu(PerfRecord *sample);
/* Only the time that record_parse() would give; negative if there is no telling. */
int64_t record_time(const Attrs *attrs, PerfRecord *record);

/* NO_TID if it is out of range, as an exiting task's -1 is. */
static inline int32_t take_tid(Cursor *cursor)
{
    uint32_t tid = cursor_u32(cursor);
    return tid < MAX_TID ? (int32_t)tid : NO_TID;
}
