#include "formats/recording/encoder.h"

#include "base/intern.h"
#include "formats/recording/chunk.h"
#include "formats/recording/schema.h"

enum {
    FULL_CHUNK = 1 << 20,
    MAX_STRING = 1 << 16, /* longer ones are cut */
    MAX_HEAD_SIZE = 20,   /* a record's type and size */
    MAX_FIELDS_SIZE = 256,
};

enum { RECENT_BITS = 8 };

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Numbers things as a chunk first mentions them. Most events mention the same few again. */
typedef struct {
    GHashTable *numbers;
    struct {
        const void *key;
        uint32_t number;
    } recent[1 << RECENT_BITS];
} Numbering;

static uint32_t last_number(const Numbering *numbering)
{
    return g_hash_table_size(numbering->numbers);
}

/* 0 if the key, which is not NULL, is new to this chunk; it then has the next number. */
static inline uint32_t number_if_defined(Numbering *numbering, const void *key)
{
    size_t slot = (uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS);
    if (numbering->recent[slot].key == key)
        return numbering->recent[slot].number;
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbering->numbers, key));
    if (!number)
        g_hash_table_insert(numbering->numbers, (void *)key,
                            GUINT_TO_POINTER(last_number(numbering) + 1));
    numbering->recent[slot].key = key;
    numbering->recent[slot].number = number ? number : last_number(numbering);
    return number;
}

static void restart_numbering(Numbering *numbering)
{
    g_hash_table_remove_all(numbering->numbers);
    memset(numbering->recent, 0, sizeof numbering->recent);
}

struct Encoder {
    const Trace *trace;
    ChunkPacker *packer;
    uint8_t *records;
    size_t size, capacity;
    int64_t time;
    Numbering strings; /* by their interned pointers */
    GStringChunk *comms;
    GArray *stack_numbers;      /* StackId -> its number in this chunk, or 0 */
    GArray *stacks;             /* the StackIds that have one */
    Numbering resources, sites; /* by their ids */
    Quality counted;            /* as far as it has been encoded */
};

Encoder *encoder_new(const Trace *trace)
{
    Encoder *encoder = g_new(Encoder, 1);
    *encoder = (Encoder){.trace = trace,
                         .packer = chunk_packer_new(),
                         .strings = {g_hash_table_new(NULL, NULL)},
                         .resources = {g_hash_table_new(NULL, NULL)},
                         .sites = {g_hash_table_new(NULL, NULL)},
                         .comms = g_string_chunk_new(MAX_STRING),
                         .stack_numbers = g_array_new(false, true, sizeof(uint32_t)),
                         .stacks = g_array_new(false, false, sizeof(StackId))};
    return encoder;
}

void encoder_free(Encoder *encoder)
{
    chunk_packer_free(encoder->packer);
    g_free(encoder->records);
    g_hash_table_unref(encoder->strings.numbers);
    g_string_chunk_free(encoder->comms);
    g_hash_table_unref(encoder->resources.numbers);
    g_hash_table_unref(encoder->sites.numbers);
    g_array_unref(encoder->stack_numbers);
    g_array_unref(encoder->stacks);
    g_free(encoder);
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Without a branch on its length, which for a time cannot be predicted. It may write 4 bytes. */
static inline uint8_t *put_time(uint8_t *at, uint64_t ns)
{
    if (ns >> 28)
        return put_varint(at, ns);
    unsigned more = (ns >= 1 << 7) + (ns >= 1 << 14) + (ns >= 1 << 21);
    uint64_t groups =
        (ns & 0x7f) | (ns << 1 & 0x7f00) | (ns << 2 & 0x7f0000) | (ns << 3 & 0x7f000000);
    uint32_t bytes = GUINT32_TO_LE((uint32_t)(groups | 0x808080 >> (24 - 8 * more)));
    memcpy(at, &bytes, sizeof bytes);
    return at + more + 1;
}

/* The end of the records, after which `size` bytes may be written. */
static inline uint8_t *make_room(Encoder *encoder, size_t size)
{
    if (encoder->size + size > encoder->capacity) {
        encoder->capacity = 2 * (encoder->size + size);
        encoder->records = g_realloc(encoder->records, encoder->capacity);
    }
    return encoder->records + encoder->size;
}

static void add_record(Encoder *encoder, unsigned type, const void *body, size_t size)
{
    uint8_t *at = put_varint(put_varint(make_room(encoder, MAX_HEAD_SIZE + size), type), size);
    memcpy(at, body, size);
    encoder->size = (size_t)(at + size - encoder->records);
}

static void add_numbers(Encoder *encoder, RecordType type, const uint64_t *numbers, size_t count)
{
    uint8_t body[MAX_FIELDS_SIZE];
    uint8_t *end = body;
    for (size_t i = 0; i < count; i++)
        end = put_varint(end, numbers[i]);
    add_record(encoder, type, body, (size_t)(end - body));
}

#define ADD_NUMBERS(encoder, type, ...)                                                            \
    do {                                                                                           \
        const uint64_t numbers[] = {__VA_ARGS__};                                                  \
        add_numbers(encoder, type, numbers, G_N_ELEMENTS(numbers));                                \
    } while (0)

static uint32_t string_number(Encoder *encoder, const char *interned)
{
    uint32_t number = interned ? number_if_defined(&encoder->strings, interned) : 0;
    if (number || !interned)
        return number;
    add_record(encoder, RECORD_STRING, interned, strnlen(interned, MAX_STRING));
    return last_number(&encoder->strings);
}

/* Threads may be renamed without end, so their names last only as long as the chunk. */
static const char *own_comm(Encoder *encoder, const Comm *comm)
{
    return g_string_chunk_insert_const(encoder->comms, comm_from(comm->text, sizeof *comm).text);
}

static uint32_t *number_of_stack(const Encoder *encoder, StackId stack)
{
    return &g_array_index(encoder->stack_numbers, uint32_t, stack);
}

/* Defines the stack, after those of its callers that this chunk lacks. */
static void define_stack(Encoder *encoder, StackId stack)
{
    const StackTable *table = encoder->trace->stacks;
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(StackId));
    for (; stack && !*number_of_stack(encoder, stack); stack = stack_caller(table, stack))
        g_array_append_val(missing, stack);
    for (guint i = missing->len; i-- > 0;) {
        StackId callee = g_array_index(missing, StackId, i);
        Frame frame = stack_frame(table, callee);
        uint32_t function = string_number(encoder, frame.function);
        uint32_t module = string_number(encoder, frame.module);
        uint32_t file = string_number(encoder, frame.file);
        uint32_t why_missing = string_number(encoder, frame.why_missing);
        g_array_append_val(encoder->stacks, callee);
        uint32_t number = *number_of_stack(encoder, callee) = encoder->stacks->len;
        ADD_NUMBERS(encoder, RECORD_STACK, number - *number_of_stack(encoder, stack), function,
                    module, frame.kernel, frame.offset, file, frame.line, frame.inlined,
                    frame.language, why_missing);
        stack = callee;
    }
}

static uint32_t stack_number(Encoder *encoder, StackId stack)
{
    if (!stack)
        return 0;
    if (stack >= encoder->stack_numbers->len)
        g_array_set_size(encoder->stack_numbers, stack_count(encoder->trace->stacks));
    if (!*number_of_stack(encoder, stack))
        define_stack(encoder, stack);
    return *number_of_stack(encoder, stack);
}

static uint32_t resource_number(Encoder *encoder, ResourceId id)
{
    uint32_t number = id ? number_if_defined(&encoder->resources, GUINT_TO_POINTER(id)) : 0;
    if (number || !id)
        return number;
    Resource resource = resource_at(encoder->trace->resources, id);
    ADD_NUMBERS(encoder, RECORD_RESOURCE, resource.kind, string_number(encoder, resource.name),
                resource.key, (uint64_t)resource.peer_pid);
    return last_number(&encoder->resources);
}

static uint32_t site_number(Encoder *encoder, WaitSiteId id)
{
    uint32_t number = id ? number_if_defined(&encoder->sites, GUINT_TO_POINTER(id)) : 0;
    if (number || !id)
        return number;
    WaitSite site = wait_site_at(encoder->trace->resources, id);
    uint32_t resource = resource_number(encoder, site.resource);
    ADD_NUMBERS(encoder, RECORD_WAIT_SITE, site.kind, string_number(encoder, site.call), resource,
                site.timed);
    return last_number(&encoder->sites);
}

static inline int64_t load_signed(const void *member, size_t size)
{
    switch (size) {
    case sizeof(int8_t):
        return *(const int8_t *)member;
    case sizeof(int16_t):
        return *(const int16_t *)member;
    case sizeof(int32_t):
        return *(const int32_t *)member;
    default:
        return *(const int64_t *)member;
    }
}

static ALWAYS_INLINE uint8_t *put_field(Encoder *encoder, uint8_t *at, const Event *event,
                                        const Field *field)
{
    const void *member = (const uint8_t *)event + field->offset;
    switch (field->type) {
    case FIELD_UNSIGNED: {
        uint64_t mask = UINT64_MAX >> (64 - 8 * field->size);
        return put_varint(at, (uint64_t)load_signed(member, field->size) & mask);
    }
    case FIELD_SIGNED:
        return put_varint(at, zigzag(load_signed(member, field->size)));
    case FIELD_EARLIER:
        return put_time(at, (uint64_t)(event->time - *(const int64_t *)member));
    case FIELD_STRING:
        return put_varint(at, string_number(encoder, *(const char *const *)member));
    case FIELD_STACK:
        return put_varint(at, stack_number(encoder, *(const StackId *)member));
    case FIELD_SITE:
        return put_varint(at, site_number(encoder, *(const WaitSiteId *)member));
    default:
        return put_varint(at, string_number(encoder, own_comm(encoder, member)));
    }
}

static ALWAYS_INLINE void encode_fields(Encoder *encoder, const Event *event,
                                        const EventSchema *schema)
{
    uint8_t body[MAX_FIELDS_SIZE];
    uint8_t *end = put_time(body, zigzag(event->time - encoder->time));
    encoder->time = event->time;
#pragma GCC unroll 16
    for (unsigned i = 0; i < schema->field_count; i++)
        end = put_field(encoder, end, event, &schema->fields[i]);
    while (end > body && end[-1] == 0) /* fields that are left out read as 0 */
        end--;
    add_record(encoder, schema->type, body, (size_t)(end - body));
}

/* Where the schema is a constant, link-time optimization turns it into straight code. */
void encode_event(Encoder *encoder, const Event *event)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return encode_fields(encoder, event, &event_schemas[EVENT_SWITCH]);
    case EVENT_WAKING:
        return encode_fields(encoder, event, &event_schemas[EVENT_WAKING]);
    case EVENT_REPLY:
        return encode_fields(encoder, event, &event_schemas[EVENT_REPLY]);
    default:
        g_assert(event_schemas[event->kind].type);
        encode_fields(encoder, event, &event_schemas[event->kind]);
    }
}

static void encode_session(Encoder *encoder)
{
    const Trace *trace = encoder->trace;
    uint32_t host = string_number(encoder, trace->host);
    uint32_t kernel = string_number(encoder, trace->kernel);
    uint32_t command = string_number(encoder, trace->command);
    uint32_t cgroup = string_number(encoder, trace->cgroup);
    unsigned flags = (trace->scoped ? SESSION_SCOPED : 0) | (trace->summary ? SESSION_SUMMARY : 0);
    ADD_NUMBERS(encoder, RECORD_SESSION, flags, trace->cpus, zigzag(trace->root_tid),
                zigzag(trace->wall_clock_offset), host, kernel, command, cgroup);
}

void encode_description(Encoder *encoder)
{
    const Trace *trace = encoder->trace;
    encode_session(encoder);
    GHashTableIter entries;
    void *key, *value;
    for (g_hash_table_iter_init(&entries, trace->facts);
         g_hash_table_iter_next(&entries, &key, &value);) {
        uint32_t name = string_number(encoder, key);
        ADD_NUMBERS(encoder, RECORD_FACT, name, string_number(encoder, value));
    }
    for (g_hash_table_iter_init(&entries, trace->device_names);
         g_hash_table_iter_next(&entries, &key, &value);)
        ADD_NUMBERS(encoder, RECORD_DEVICE, GPOINTER_TO_UINT(key), string_number(encoder, value));
    for (guint i = 0; i < trace->warnings->len; i++)
        ADD_NUMBERS(encoder, RECORD_WARNING,
                    string_number(encoder, intern_string(trace->warnings->pdata[i])));
    for (guint i = 0; i < trace->sample_sources->len; i++) {
        const SampleSource *source = &g_array_index(trace->sample_sources, SampleSource, i);
        ADD_NUMBERS(encoder, RECORD_SAMPLE_SOURCE, string_number(encoder, source->name),
                    source->period_is_ns, source->frequency);
    }
}

void encode_quality(Encoder *encoder)
{
    const Quality *quality = &encoder->trace->quality;
    encoder->counted.lost_events = quality->lost_events; /* EVENT_LOST carries these */
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        const QualityCounter *counter = &quality_counters[i];
        uint64_t gain = quality_count(quality, counter) - quality_count(&encoder->counted, counter);
        if (gain)
            ADD_NUMBERS(encoder, RECORD_COUNTER,
                        string_number(encoder, intern_string(counter->name)), gain);
    }
    encoder->counted = *quality;
}

static void encode_late_names(Encoder *encoder)
{
    for (LateName name;
         !encoder_is_full(encoder) && stack_take_late_name(encoder->trace->stacks, &name);) {
        uint32_t function = string_number(encoder, name.frame.function);
        uint32_t module = string_number(encoder, name.frame.module);
        uint32_t file = string_number(encoder, name.frame.file);
        ADD_NUMBERS(encoder, RECORD_LATE_NAME, name.address, function, module, file,
                    name.frame.line);
    }
}

void encode_end(Encoder *encoder)
{
    encode_late_names(encoder);
    add_record(encoder, RECORD_END, "", 0);
}

bool encoder_is_full(const Encoder *encoder)
{
    return encoder->size >= FULL_CHUNK;
}

GBytes *encoder_take_chunk(Encoder *encoder)
{
    encode_late_names(encoder);
    if (encoder->size == 0)
        return NULL;
    GBytes *chunk = chunk_pack(encoder->packer, encoder->records, encoder->size);
    for (guint i = 0; i < encoder->stacks->len; i++)
        *number_of_stack(encoder, g_array_index(encoder->stacks, StackId, i)) = 0;
    g_array_set_size(encoder->stacks, 0);
    restart_numbering(&encoder->strings);
    g_string_chunk_clear(encoder->comms);
    restart_numbering(&encoder->resources);
    restart_numbering(&encoder->sites);
    encoder->size = 0;
    encoder->time = 0;
    return chunk;
}
