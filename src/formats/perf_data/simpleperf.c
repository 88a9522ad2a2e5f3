/* What Android's simpleperf adds to perf.data: its own names for events, and the symbols of a
 * device that is seldom the machine that reads the file. */
#include "base/intern.h"
#include "formats/perf_data/file.h"

#include <inttypes.h>

enum {
    RECORD_KERNEL_SYMBOLS = RECORD_FIRST_OF_SIMPLEPERF + 1,
    RECORD_SPLIT = RECORD_FIRST_OF_SIMPLEPERF + 4,
    RECORD_SPLIT_END = RECORD_FIRST_OF_SIMPLEPERF + 5,
    RECORD_EVENT_IDS = RECORD_FIRST_OF_SIMPLEPERF + 6,
    RECORD_OWN_TRACING_DATA = RECORD_FIRST_OF_SIMPLEPERF + 9,
    MAX_JOINED = 64 << 20,
};

/* Lines of "NAME,TYPE,CONFIG". */
static void name_events(PerfFile *file, const char *list)
{
    enum { MAX_NAMES = 1024 };
    g_auto(GStrv) lines = g_strsplit(list, "\n", MAX_NAMES);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ",", 3);
        if (g_strv_length(parts) != 3)
            continue;
        uint64_t type = g_ascii_strtoull(parts[1], NULL, 10);
        uint64_t config = g_ascii_strtoull(parts[2], NULL, 10);
        for (guint i = 0; i < file->attrs.all->len; i++) {
            Attr *attr = file->attrs.all->pdata[i];
            if (attr->type == type && attr->config == config)
                attr->name = intern_string(parts[0]);
        }
    }
}

void read_simpleperf_meta(PerfFile *file, Cursor content)
{
    const char *events = "";
    file->simpleperf = true;
    while (cursor_left(&content)) {
        const char *key = cursor_string(&content);
        const char *value = cursor_string(&content);
        if (strcmp(key, "event_type_info") == 0)
            events = value;
        else if (strcmp(key, "system_wide_collection") == 0)
            file->scope = strcmp(value, "true") == 0 ? SCOPE_SYSTEM : SCOPE_TASKS;
    }
    name_events(file, events);
}

enum { TYPE_KERNEL, TYPE_MODULE, TYPE_ELF, TYPE_DEX };

typedef struct {
    const char *path;
    uint64_t type;
    uint64_t first_address, first_offset; /* of its code */
} SymbolFile;

static void add_symbol(PerfFile *file, const SymbolFile *in, uint64_t address, uint64_t size,
                       const char *name, GString *kallsyms)
{
    uint64_t bias = in->type == TYPE_ELF ? in->first_address - in->first_offset : 0;
    /* An interpreter's frame holds the call's own address, which is looked up one lower as if it
     * were a return address. A method's header lies there. */
    if (in->type == TYPE_DEX && address) {
        address--;
        size++;
    }
    if (in->type == TYPE_KERNEL)
        g_string_append_printf(kallsyms, "%" PRIx64 " T %s\n", address, name);
    else if (in->type != TYPE_MODULE)
        symbols_add_function(file->symbols, in->path, (int64_t)bias, address, size, name);
}

static void read_plain_file(PerfFile *file, Cursor entry, GString *kallsyms)
{
    SymbolFile in = {cursor_string(&entry)};
    in.type = cursor_u32(&entry);
    in.first_offset = in.first_address = cursor_u64(&entry);
    uint32_t count = cursor_u32(&entry);
    Cursor symbols = entry;
    for (uint32_t i = 0; i < count && !entry.overrun; i++) {
        cursor_take(&entry, sizeof(uint64_t) + sizeof(uint32_t));
        cursor_string(&entry);
    }
    if (entry.overrun)
        return;
    if (in.type == TYPE_ELF && cursor_left(&entry) >= sizeof(uint64_t))
        in.first_offset = cursor_u64(&entry);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t address = cursor_u64(&symbols);
        uint32_t size = cursor_u32(&symbols);
        add_symbol(file, &in, address, size, cursor_string(&symbols), kallsyms);
    }
}

/* The newer feature is a protocol buffer that has only numbers and nested bytes. */
typedef struct {
    uint64_t number;
    Cursor bytes;
} ProtoValue;

enum { PROTO_FIELDS = 8 };

static uint64_t take_varint(Cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; (byte & 0x80) && shift < 64; shift += 7) {
        byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

/* Returns the field's number. */
static uint64_t take_field(Cursor *message, ProtoValue *value)
{
    enum { WIRE_BYTES = 2 };
    uint64_t key = take_varint(message);
    value->number = take_varint(message);
    value->bytes = cursor_slice(message, key % 8 == WIRE_BYTES ? value->number : 0);
    return key / 8;
}

static void read_message(Cursor message, ProtoValue fields[PROTO_FIELDS])
{
    memset(fields, 0, PROTO_FIELDS * sizeof *fields);
    while (cursor_left(&message)) {
        ProtoValue value;
        uint64_t field = take_field(&message, &value);
        if (field < PROTO_FIELDS)
            fields[field] = value;
    }
}

static const char *text_of(ProtoValue value)
{
    return intern((const char *)value.bytes.at, cursor_left(&value.bytes));
}

static void read_proto_file(PerfFile *file, Cursor entry, GString *kallsyms)
{
    enum { PATH = 1, TYPE, FIRST_ADDRESS, SYMBOL, ELF = 6 };
    enum { ELF_FIRST_OFFSET = 1 };
    enum { ADDRESS = 1, SIZE, NAME };
    ProtoValue fields[PROTO_FIELDS];
    ProtoValue inner[PROTO_FIELDS];
    read_message(entry, fields);
    read_message(fields[ELF].bytes, inner);
    SymbolFile in = {text_of(fields[PATH]), fields[TYPE].number, fields[FIRST_ADDRESS].number,
                     inner[ELF_FIRST_OFFSET].number};
    while (cursor_left(&entry)) {
        ProtoValue value;
        if (take_field(&entry, &value) != SYMBOL)
            continue;
        read_message(value.bytes, inner);
        add_symbol(file, &in, inner[ADDRESS].number, inner[SIZE].number, text_of(inner[NAME]),
                   kallsyms);
    }
}

static void read_files(PerfFile *file, Cursor content,
                       void (*read_file)(PerfFile *, Cursor, GString *))
{
    g_autoptr(GString) kallsyms = g_string_new(NULL);
    while (file->stacks && cursor_left(&content))
        read_file(file, cursor_slice(&content, cursor_u32(&content)), kallsyms);
    if (kallsyms->len)
        symbols_set_kallsyms(file->symbols, kallsyms->str, kallsyms->len);
}

void read_simpleperf_files(PerfFile *file, Cursor content)
{
    read_files(file, content, read_plain_file);
}

void read_simpleperf_files2(PerfFile *file, Cursor content)
{
    read_files(file, content, read_proto_file);
}

static void read_event_ids(Attrs *attrs, Cursor body)
{
    for (uint64_t left = cursor_u64(&body); left && cursor_left(&body); left--) {
        uint64_t index = cursor_u64(&body);
        uint64_t id = cursor_u64(&body);
        if (index < attrs->all->len)
            attrs_add_id(attrs, attrs->all->pdata[index], id);
    }
}

static void read_whole_record(PerfFile *file, uint32_t type, Cursor body)
{
    if (type == RECORD_EVENT_IDS) {
        read_event_ids(&file->attrs, body);
        return;
    }
    Cursor content = cursor_slice(&body, cursor_u32(&body));
    if (type == RECORD_KERNEL_SYMBOLS && cursor_left(&content))
        symbols_set_kallsyms(file->symbols, (const char *)content.at, cursor_left(&content));
    else if (type == RECORD_OWN_TRACING_DATA || type == RECORD_TRACING_DATA)
        read_feature(file, FEATURE_TRACING_DATA, content);
}

void read_simpleperf_record(PerfFile *file, const PerfRecord *record, GByteArray *pieces)
{
    if (record->type == RECORD_SPLIT) {
        if (pieces->len < MAX_JOINED)
            g_byte_array_append(pieces, record->body.at, cursor_left(&record->body));
    } else if (record->type == RECORD_SPLIT_END) {
        Cursor joined = cursor_over(pieces->data, pieces->len, file->swapped);
        uint32_t type = cursor_u32(&joined);
        cursor_u32(&joined); /* its size */
        read_whole_record(file, type, joined);
        g_byte_array_set_size(pieces, 0);
    } else {
        read_whole_record(file, record->type, record->body);
    }
}
