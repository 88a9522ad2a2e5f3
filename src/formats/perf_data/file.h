/* What is known of a perf.data as a whole, from its header and from a first pass over it. */
#pragma once

#include "formats/perf_data/deferred.h"
#include "formats/perf_data/segments.h"

typedef enum { SCOPE_UNKNOWN, SCOPE_SYSTEM, SCOPE_TASKS } Scope;

#define TO_END_OF_FILE UINT64_MAX /* as data_end, where the header gives none */

typedef struct {
    Input *input;
    Trace *trace;
    Symbols *symbols;
    Tracepoints *tracepoints;
    bool swapped;
    bool stacks; /* wanted */
    Attrs attrs;

    /* From the header. */
    uint64_t data_start, data_end;
    bool unfinished; /* perf never wrote the data's size, so it runs to the end of the file */
    bool broke_off;  /* the records end early */
    uint32_t feature_bits[8];

    /* From the features, and from the tools' own records. */
    const char *arch; /* interned, or NULL */
    bool simpleperf;
    Scope scope;
    bool cgroup_only;
    uint32_t online_cpus, recorded_cpus; /* 0 if unknown */
    int32_t target;                      /* the first task of a recording of tasks */

    /* From the kernel's records. */
    int32_t launched;    /* perf's child, which runs the command */
    bool starts_at_exec; /* its events were enabled by the command's exec */
    bool saw_idle, has_switch_records, has_preemption_flag;
    GHashTable *last_switches; /* tid -> int64_t time, from CPU-wide switch records */
    /* Records have the tids of perf's pid namespace, and tracepoints' data the kernel's own. */
    GHashTable *kernel_tids;  /* the first to the second, where they differ */
    DeferredChains *deferred; /* NULL if there are none */
} PerfFile;

/* header.c */
bool has_perf_magic(const uint8_t *head, size_t size);
bool read_header(PerfFile *file, GError **error);
bool has_feature(const PerfFile *file, unsigned feature);
/* Whether a table of features starts at `offset`. */
bool has_features_at(const PerfFile *file, uint64_t offset);
void read_features_at(PerfFile *file, uint64_t offset);
/* NULL if it is not all in the file, or is larger than any real one. */
GBytes *load_section(const PerfFile *file, uint64_t offset, uint64_t size);
Cursor cursor_in(const PerfFile *file, GBytes *bytes);

/* features.c */
enum { FEATURE_TRACING_DATA = 1, FEATURE_HOSTNAME = 3, FEATURE_FOLDER = 24, FEATURE_COUNT = 256 };
bool feature_is_read(uint64_t feature);
void read_feature(PerfFile *file, uint64_t feature, Cursor content);
/* For the records that are not the kernel's, and that hold all of their data. */
bool read_tool_record(PerfFile *file, const PerfRecord *record);

/* simpleperf.c */
void read_simpleperf_meta(PerfFile *file, Cursor content);
void read_simpleperf_files(PerfFile *file, Cursor content);
void read_simpleperf_files2(PerfFile *file, Cursor content);
/* `pieces` holds what has come so far of a record that was split. */
void read_simpleperf_record(PerfFile *file, const PerfRecord *record, GByteArray *pieces);

/* scan.c: the first pass */
bool scan_records(PerfFile *file, Segments *segments, GError **error);

/* survey.c */
void survey_record(PerfFile *file, const PerfRecord *record);
/* After the first pass: gives each attr its role, and tells the trace what kind it is. */
void survey_conclude(PerfFile *file);
/* Whether samples of the tracepoint with this name are there, and are decoded. */
bool has_tracepoint(const PerfFile *file, const char *name);
/* Learns from a sample what the kernel calls its task; `anew` replaces what was known. */
void note_kernel_tid(const PerfFile *file, const PerfRecord *sample, bool anew);
int32_t kernel_tid(const PerfFile *file, int32_t tid);
