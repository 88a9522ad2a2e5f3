/* What perf says about a recording: in feature sections, or in pipe mode as records of its own. */
#include "base/intern.h"
#include "formats/perf_data/file.h"
#include "formats/tracepoint/tracing_data.h"

static const char *take_string(Cursor *cursor)
{
    Cursor text = cursor_slice(cursor, cursor_u32(cursor));
    return intern_string(cursor_string(&text));
}

static void read_tracing_data(PerfFile *file, Cursor content)
{
    if (!has_tracing_magic(content.at, cursor_left(&content)))
        return;
    tracing_read_preamble(file->tracepoints, &content);
    tracing_read_parts(file->tracepoints, &content);
}

static void read_build_id(PerfFile *file, const PerfRecord *record)
{
    enum { MISC_HAS_SIZE = 1 << 15, ID_ROOM = 20 };
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    Cursor body = record->body;
    cursor_u32(&body); /* a guest's pid */
    const uint8_t *bytes = cursor_take(&body, ID_ROOM);
    uint8_t size = cursor_u8(&body);
    cursor_take(&body, 3);
    const char *path = cursor_string(&body);
    if (body.overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return;
    bool sized = record->misc & MISC_HAS_SIZE;
    BuildId id = build_id_from(bytes, sized ? MIN(size, ID_ROOM) : ID_ROOM);
    id.padded = !sized;
    symbols_set_build_id(file->symbols, path, id);
}

/* These have a record's header, with no type. */
static void read_build_ids(PerfFile *file, Cursor content)
{
    while (cursor_left(&content)) {
        PerfRecord record = {.type = cursor_u32(&content)};
        record.misc = cursor_u16(&content);
        record.body = cursor_slice(&content, (uint64_t)cursor_u16(&content) - RECORD_HEADER_SIZE);
        read_build_id(file, &record);
    }
}

static void read_host(PerfFile *file, Cursor content)
{
    const char *host = take_string(&content);
    file->trace->host = host[0] ? host : NULL;
}

static void read_kernel_release(PerfFile *file, Cursor content)
{
    const char *release = take_string(&content);
    file->trace->kernel = release[0] ? release : NULL;
}

static void read_arch(PerfFile *file, Cursor content)
{
    file->arch = take_string(&content);
}

static void read_cpu_count(PerfFile *file, Cursor content)
{
    uint32_t present = cursor_u32(&content);
    file->online_cpus = cursor_u32(&content);
    file->trace->cpus = MIN(present, MAX_CPUS);
}

static void read_command_line(PerfFile *file, Cursor content)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool own_options = true;
    for (uint32_t left = cursor_u32(&content); left && cursor_left(&content); left--) {
        const char *word = take_string(&content);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
        own_options &= strcmp(word, "--") != 0;
        file->cgroup_only |=
            own_options && (strcmp(word, "-G") == 0 || g_str_has_prefix(word, "--cgroup"));
    }
    file->trace->command = line->len ? intern_string(line->str) : NULL;
}

static void read_event_names(PerfFile *file, Cursor content)
{
    uint32_t count = cursor_u32(&content);
    uint32_t attr_size = cursor_u32(&content);
    for (uint32_t i = 0; i < MIN(count, file->attrs.all->len) && !content.overrun; i++) {
        cursor_take(&content, attr_size);
        uint64_t id_count = cursor_u32(&content);
        const char *name = take_string(&content);
        Cursor ids = cursor_slice(&content, id_count * sizeof(uint64_t));
        Attr *attr =
            id_count ? attrs_find(&file->attrs, cursor_u64(&ids)) : file->attrs.all->pdata[i];
        /* In pipe mode perf writes these before it has looked its tracepoints up. */
        if (attr && name[0] && !g_str_has_prefix(name, "unknown"))
            attr->name = name;
    }
}

static void read_clock(PerfFile *file, Cursor content)
{
    cursor_u64(&content); /* a version and the clock's id */
    uint64_t wall = cursor_u64(&content);
    uint64_t own = cursor_u64(&content);
    if (content.overrun || wall > MAX_TIME || own > MAX_TIME)
        return;
    file->trace->wall_clock_offset = (int64_t)wall - (int64_t)own;
    file->trace->has_wall_clock = true;
}

static void (*const readers[FEATURE_COUNT])(PerfFile *, Cursor) = {
    [FEATURE_TRACING_DATA] = read_tracing_data,
    [2] = read_build_ids,
    [FEATURE_HOSTNAME] = read_host,
    [4] = read_kernel_release,
    [6] = read_arch,
    [7] = read_cpu_count,
    [11] = read_command_line,
    [12] = read_event_names,
    [29] = read_clock,
    [128] = read_simpleperf_files,
    [129] = read_simpleperf_meta,
    [132] = read_simpleperf_files2,
};

bool feature_is_read(uint64_t feature)
{
    return feature < FEATURE_COUNT && readers[feature];
}

void read_feature(PerfFile *file, uint64_t feature, Cursor content)
{
    if (feature_is_read(feature))
        readers[feature](file, content);
}

static bool read_attr_record(PerfFile *file, Cursor body)
{
    Cursor head = body;
    cursor_u32(&head);
    uint32_t size = cursor_u32(&head);
    Cursor attr = cursor_slice(&body, size ? size : PERF_ATTR_SIZE_VER0);
    return !body.overrun && attrs_add(&file->attrs, attr, body);
}

static void read_thread_map(PerfFile *file, Cursor body)
{
    cursor_u64(&body); /* their number */
    uint64_t first = cursor_u64(&body);
    if (body.overrun)
        return;
    file->scope = first < MAX_TID ? SCOPE_TASKS : SCOPE_SYSTEM;
    file->target = first < MAX_TID ? (int32_t)first : NO_TID;
}

/* Each entry is an id, a buffer's index, a CPU and a tid. */
static void read_id_index(PerfFile *file, Cursor body)
{
    for (uint64_t left = cursor_u64(&body); left && cursor_left(&body); left--) {
        cursor_u64(&body);
        uint64_t buffer = cursor_u64(&body);
        uint64_t cpu = cursor_u64(&body);
        cursor_u64(&body);
        if (cpu < MAX_CPUS && buffer < MAX_CPUS)
            file->recorded_cpus = MAX(file->recorded_cpus, buffer + 1);
    }
}

static void read_event_update(PerfFile *file, Cursor body)
{
    enum { UPDATE_NAME = 2 };
    uint64_t kind = cursor_u64(&body);
    Attr *attr = attrs_find(&file->attrs, cursor_u64(&body));
    const char *name = cursor_string(&body);
    if (kind == UPDATE_NAME && attr && name[0])
        attr->name = intern_string(name);
}

bool read_tool_record(PerfFile *file, const PerfRecord *record)
{
    Cursor body = record->body;
    if (record->type == RECORD_ATTR)
        return read_attr_record(file, body);
    if (record->type == RECORD_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        read_feature(file, feature, body);
    } else if (record->type == RECORD_TRACING_DATA) {
        read_tracing_data(file, cursor_slice(&body, cursor_u32(&body)));
    } else if (record->type == RECORD_BUILD_ID) {
        read_build_id(file, record);
    } else if (record->type == RECORD_THREAD_MAP) {
        read_thread_map(file, body);
    } else if (record->type == RECORD_ID_INDEX) {
        read_id_index(file, body);
    } else if (record->type == RECORD_EVENT_UPDATE) {
        read_event_update(file, body);
    }
    return true;
}
