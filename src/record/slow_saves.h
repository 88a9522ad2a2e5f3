/* For --save-if-slower: when a slow request calls for a flight recorder's window to be saved, and
 * in which file. Times are on the kernel's clock. */
#pragma once

#include "record/bpf/request_protocol.h"
#include "record/recorder.h"

typedef struct {
    const RecordOptions *options;
    int64_t due;     /* 0 while no save is called for */
    int64_t slowest; /* of the requests that call for it */
    int64_t saved_at;
    uint32_t last_number;
} SlowSaves;

/* Tell it of each RAW_REPLY, in order. */
void slow_saves_note(SlowSaves *saves, const RawMark *reply);
/* The file for the save that is due, which is then no longer so. NULL if every number is taken. */
char *slow_saves_take_path(SlowSaves *saves);
