/* Reading Perfetto's traces.
 *
 * A trace is a row of packets from many writers, or sequences, each with its own clock and interned
 * names, and in no order of time. The first pass reads the packets in file order, which all of that
 * state needs. It notes where each bundle of ftrace events lies, and turns everything else (names,
 * slices and samples) into events, which it stores in batches. The second pass merges bundles and
 * batches by time, and decodes each ftrace event as its turn comes. Times are on the boot clock.
 *
 * This header is private to the folder. */
#pragma once

#include "event/trace.h"
#include "formats/perfetto/clocks.h"
#include "formats/perfetto/ftrace_fields.h"
#include "formats/perfetto/schema.h"
#include "formats/segment_store.h"

typedef enum {
    IDS_EVENT_NAMES,
    IDS_FUNCTION_NAMES,
    IDS_PATH_PARTS,
    IDS_KERNEL_SYMBOLS,
    IDS_MAPPINGS, /* Frame *, with no function */
    IDS_FRAMES,   /* Frame * */
    IDS_STACKS,   /* StackId */
    IDS_COUNT,
} InternedKind;

typedef struct {
    uint32_t id;
    bool started, writes_ftrace;
    int64_t latest; /* of its packets' times */

    /* Its incremental state. */
    bool valid;
    GHashTable *interned[IDS_COUNT]; /* each NULL until it has an entry */
    uint32_t clock;
    uint64_t track;
    SampleSource source;
    uint64_t period;
} Sequence;

/* The fields that any packet may have, and the one that says what it is. */
typedef struct {
    uint64_t timestamp, flags;
    uint32_t sequence, clock, machine, writer_pid;
    bool timed, after_drop;
    bool damaged;
    WireField content;
    Cursor interned, defaults;
} Envelope;

typedef struct {
    Sequence *sequence;
    int64_t time;       /* NO_TIME if it has none that can be converted */
    Cursor content;     /* the field that says what it is */
    uint64_t offset;    /* of `content`, or NOT_IN_FILE */
    int32_t writer_pid; /* outside any pid namespace; 0 if it is not given */
} Packet;

/* What the second pass needs to know of a bundle besides its bytes. A segment's tag is its index.
 */
typedef struct {
    GHashTable *symbols; /* may be NULL */
    int64_t earliest, clock_offset;
    uint16_t cpu;
    bool after_loss;
    bool first_of_cpu; /* and it does not say whether any came before it */
} BundleNote;
#define TAG_OF_EVENTS UINT32_MAX

typedef struct {
    bool seen;
    uint64_t drops; /* Reader.drops at its last bundle */
    bool lost;      /* a bundle with no events said so */
} CpuNote;

typedef struct {
    Trace *trace;
    bool wants_stacks;
    SegmentStore *store;
    GArray *events; /* the batch that is not yet stored */
    Clocks *clocks;
    GHashTable *sequences; /* by id */
    Sequence *last_sequence;
    GPtrArray *tracks;
    GHashTable *tracks_by_uuid;
    GHashTable *outer_tids; /* by a process and a tid in its pid namespace */
    FtraceLayouts *layouts;
    GArray *bundles; /* BundleNote */
    GArray *cpus;    /* CpuNote */
    uint64_t track_events;

    uint64_t position; /* of the packet that is being read, or of the one that it is inside */
    uint64_t damaged, first_damage;

    bool has_ftrace_offset;
    int64_t ftrace_offset;
    uint64_t drops; /* how often packets were missing that may have been bundles */
    int64_t first;  /* of the ftrace events */
    int64_t tracing_started, complete_from; /* earlier ones are stale, or of some CPUs only */
    bool preserved;                         /* stale ones were asked for */
    bool exported;                          /* by whywait */
    bool overwritten, discarded;            /* by Perfetto's own buffers */
    uint64_t lost_at_start, lost_at_end;    /* the kernel's counts */
} Reader;

static inline void *interned_in(const Sequence *sequence, InternedKind kind, uint64_t id)
{
    GHashTable *table = sequence->interned[kind];
    return table ? g_hash_table_lookup(table, GSIZE_TO_POINTER(id)) : NULL;
}

/* NO_TID unless it is one. */
static inline int32_t tid_from(uint64_t number)
{
    return number < MAX_TID ? (int32_t)number : NO_TID;
}

/* An FtraceEvent's; UINT64_MAX if it has none. */
static inline uint64_t event_timestamp(Cursor event)
{
    WireField field;
    return wire_find(&event, FTRACE_TIMESTAMP, &field) ? field.value : UINT64_MAX;
}

/* The first pass. */

static inline void note_damage(Reader *reader)
{
    if (reader->damaged++ == 0)
        reader->first_damage = reader->position;
    reader->drops++;
}

/* scan.c: finds the packets in the file. */
bool looks_like_packets(const uint8_t *head, size_t size);
bool scan_packets(Reader *reader, Input *input, GError **error);
/* packet.c */
void open_envelope(Cursor bytes, Envelope *envelope);
/* `offset` is that of its content, or NOT_IN_FILE. */
bool take_packet(Reader *reader, const Envelope *envelope, uint64_t offset, GError **error);
bool store_events(Reader *reader, GError **error);
/* sequence.c */
void sequence_free(void *sequence);
void sequence_clear_state(Sequence *sequence);
void take_defaults(Sequence *sequence, Cursor defaults);
void take_interned_data(Reader *reader, Sequence *sequence, Cursor data);
void take_sample(Reader *reader, const Packet *packet);
/* tracks.c */
void take_process_tree(Reader *reader, const Packet *packet);
void take_track_descriptor(Reader *reader, const Packet *packet);
void take_track_event(Reader *reader, const Packet *packet);
/* Once all packets are read, since a process tree may come after the tracks that need it. */
void settle_tracks(Reader *reader);
void abandon_slices(Reader *reader, const Sequence *sequence);
/* bundles.c */
bool take_bundle(Reader *reader, const Packet *packet, GError **error);
void take_ftrace_stats(Reader *reader, Cursor stats);

/* The second pass. */

/* Gives a slice's event the thread of its track; false if that has none. */
bool resolve_track(const Reader *reader, Event *event);
/* runs.c */
bool replay_events(Reader *reader, EventSink sink, int jobs, GError **error);
