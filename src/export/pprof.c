/* Field numbers are those of pprof's proto/profile.proto. */
#include "export/pprof.h"

#include "export/protobuf.h"
#include "present/escape.h"

#include <zlib.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION_ID = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_STR = 2 };
enum { MAPPING_ID = 1, MAPPING_FILENAME = 5, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION_ID = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2 };

enum { ONLY_MAPPING = 1, GZIP_WINDOW = 16 + MAX_WBITS, GZIP_MEMORY = 8, CHUNK = 1 << 16 };

/* Fields of a message may come in any order, so strings and functions go to `tables` as they are
 * first met, while a message in `body` is still open. */
typedef struct {
    const Profile *profile;
    GString *body, *tables;
    GHashTable *strings;   /* text -> index */
    GHashTable *locations; /* interned name -> id, which is also its function's */
} Encoder;

/* `text` outlives the encoder. */
static uint64_t string_index(Encoder *encoder, const char *text)
{
    void *index;
    if (!g_hash_table_lookup_extended(encoder->strings, text, NULL, &index)) {
        index = GUINT_TO_POINTER(g_hash_table_size(encoder->strings));
        g_hash_table_insert(encoder->strings, (void *)text, index);
        proto_string(encoder->tables, PROFILE_STRING_TABLE, printable(text));
    }
    return GPOINTER_TO_UINT(index);
}

static uint64_t location_id(Encoder *encoder, const char *name)
{
    guint id = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->locations, name));
    if (id)
        return id;
    id = g_hash_table_size(encoder->locations) + 1;
    g_hash_table_insert(encoder->locations, (void *)name, GUINT_TO_POINTER(id));
    uint64_t name_index = string_index(encoder, name);
    GString *out = encoder->tables;
    size_t function = proto_begin(out, PROFILE_FUNCTION);
    proto_varint(out, FUNCTION_ID, id);
    proto_varint(out, FUNCTION_NAME, name_index);
    proto_end(out, function);

    size_t location = proto_begin(out, PROFILE_LOCATION);
    proto_varint(out, LOCATION_ID, id);
    proto_varint(out, LOCATION_MAPPING_ID, ONLY_MAPPING);
    size_t line = proto_begin(out, LOCATION_LINE);
    proto_varint(out, LINE_FUNCTION_ID, id);
    proto_end(out, line);
    proto_end(out, location);
    return id;
}

static void add_sample_type(Encoder *encoder, const char *type, const char *unit)
{
    size_t mark = proto_begin(encoder->body, PROFILE_SAMPLE_TYPE);
    proto_varint(encoder->body, VALUE_TYPE_TYPE, string_index(encoder, type));
    proto_varint(encoder->body, VALUE_TYPE_UNIT, string_index(encoder, unit));
    proto_end(encoder->body, mark);
}

/* A trace that lacks the time on a CPU, or off one, gets no column that would say it was zero. */
static void add_header(Encoder *encoder)
{
    const ProfileSubject *subject = &encoder->profile->subject;
    GString *out = encoder->body;
    string_index(encoder, "");
    const char *first = subject->unit                   ? subject->unit
                        : subject->mode == PROFILE_WALL ? "wall"
                        : subject->mode == PROFILE_ON   ? "cpu"
                                                        : "off_cpu";
    add_sample_type(encoder, first, subject->unit ? "count" : "nanoseconds");
    if (subject->mode == PROFILE_WALL) {
        add_sample_type(encoder, "cpu", "nanoseconds");
        add_sample_type(encoder, "off_cpu", "nanoseconds");
    }
    proto_varint(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_index(encoder, first));
    proto_varint(out, PROFILE_TIME_NANOS, (uint64_t)subject->wall_clock_start);
    proto_varint(out, PROFILE_DURATION_NANOS, (uint64_t)subject->duration);

    /* This keeps pprof from looking for binaries to take names from. */
    size_t mapping = proto_begin(out, PROFILE_MAPPING);
    proto_varint(out, MAPPING_ID, ONLY_MAPPING);
    proto_varint(out, MAPPING_FILENAME,
                 string_index(encoder, subject->focus ? subject->focus : "[all threads]"));
    proto_varint(out, MAPPING_HAS_FUNCTIONS, true);
    proto_end(out, mapping);
}

static void add_label(Encoder *encoder, const char *key, const char *value)
{
    size_t mark = proto_begin(encoder->body, SAMPLE_LABEL);
    proto_varint(encoder->body, LABEL_KEY, string_index(encoder, key));
    proto_varint(encoder->body, LABEL_STR, string_index(encoder, value));
    proto_end(encoder->body, mark);
}

static void add_sample(Encoder *encoder, const ProfileEntry *entry)
{
    const Profile *profile = encoder->profile;
    GString *out = encoder->body;
    size_t sample = proto_begin(out, PROFILE_SAMPLE);
    size_t stack = proto_begin(out, SAMPLE_LOCATION_ID);
    const char *thread = "";
    for (NodeId id = entry->node; id; id = profile_node(profile, id).parent) {
        thread = profile_node(profile, id).name;
        proto_raw_varint(out, location_id(encoder, thread));
    }
    proto_end(out, stack);

    uint64_t weight = (uint64_t)entry->amount.weight;
    size_t values = proto_begin(out, SAMPLE_VALUE);
    proto_raw_varint(out, weight);
    if (profile->subject.mode == PROFILE_WALL) {
        proto_raw_varint(out, entry->activity == ACTIVITY_RUNNING ? weight : 0);
        proto_raw_varint(out, entry->off_cpu ? weight : 0);
    }
    proto_end(out, values);
    add_label(encoder, "state", activity_name(entry->activity));
    add_label(encoder, "thread", thread);
    proto_end(out, sample);
}

/* Empties `bytes`. */
static void compress_to(FILE *out, z_stream *stream, GString *bytes, int flush)
{
    stream->next_in = (Bytef *)bytes->str;
    stream->avail_in = (uInt)bytes->len;
    do {
        Bytef chunk[CHUNK];
        stream->next_out = chunk;
        stream->avail_out = sizeof chunk;
        deflate(stream, flush);
        fwrite(chunk, 1, sizeof chunk - stream->avail_out, out);
    } while (stream->avail_out == 0);
    g_string_truncate(bytes, 0);
}

bool write_pprof(FILE *out, const Profile *profile, GError **error)
{
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return fail(error, "cannot start compressing: out of memory");
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GString) tables = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
    Encoder encoder = {profile, body, tables, strings, locations};
    add_header(&encoder);
    for (guint i = 0; i < profile->entries->len; i++) {
        add_sample(&encoder, &g_array_index(profile->entries, ProfileEntry, i));
        if (body->len >= CHUNK)
            compress_to(out, &stream, body, Z_NO_FLUSH);
    }
    compress_to(out, &stream, body, Z_NO_FLUSH);
    compress_to(out, &stream, tables, Z_FINISH);
    deflateEnd(&stream);
    return true;
}
