#include "formats/perf_data/record.h"

enum { WORD = sizeof(uint64_t) };

/* Newer than the oldest kernel headers that we build with. */
enum { READ_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

Framing record_take(Cursor *records, PerfRecord *record)
{
    enum { MAX_TYPES = 256 }; /* of the kernel and perf together, and of simpleperf */
    Cursor rest = *records;
    record->type = cursor_u32(&rest);
    record->misc = cursor_u16(&rest);
    record->size = cursor_u16(&rest);
    if (rest.overrun)
        return FRAME_PARTIAL;
    if (record->size < RECORD_HEADER_SIZE || record->type == 0 ||
        (record->type & ~RECORD_FIRST_OF_SIMPLEPERF) >= MAX_TYPES)
        return FRAME_INVALID;
    record->body = cursor_slice(&rest, record->size - RECORD_HEADER_SIZE);
    if (rest.overrun)
        return FRAME_PARTIAL;
    *records = rest;
    return FRAME_WHOLE;
}

/* Mostly of no field or one, for which a loop beats the library call that popcount may be. */
static uint64_t size_of_words(uint64_t fields)
{
    uint64_t size = 0;
    for (; fields; fields &= fields - 1)
        size += WORD;
    return size;
}

static Cursor take_array(Cursor *cursor, uint64_t count, uint64_t item_size)
{
    return cursor_slice(cursor, MIN(count, UINT16_MAX) * item_size);
}

/* perf makes the id's place the same for all attrs, so the first one's layout finds it. */
static Attr *attr_of(const Attrs *attrs, const PerfRecord *record)
{
    Attr *first = attrs->all->len ? attrs->all->pdata[0] : NULL;
    bool sample = record->type == PERF_RECORD_SAMPLE;
    if (attrs->all->len <= 1 || !(sample || first->sample_id_all) ||
        !(first->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    uint64_t between = sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t margin = first->sample_type & PERF_SAMPLE_IDENTIFIER
                          ? 0
                          : size_of_words(first->sample_type & between);
    Cursor body = record->body;
    cursor_take(&body, sample ? margin : cursor_left(&body) - margin - WORD);
    uint64_t id = cursor_u64(&body);
    Attr *attr = attrs_find(attrs, id);
    return attr || (sample && id) ? attr : first;
}

/* These come in this order both inside a sample and at the end of every other record. */
static inline void take_identity(Cursor *cursor, uint64_t fields, PerfRecord *record)
{
    if (fields & PERF_SAMPLE_TID) {
        record->pid = take_tid(cursor);
        record->tid = take_tid(cursor);
    }
    if (fields & PERF_SAMPLE_TIME)
        record->time = (int64_t)cursor_u64(cursor);
    cursor_take(cursor, size_of_words(fields &
                                      (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    if (fields & PERF_SAMPLE_CPU) {
        uint32_t cpu = cursor_u32(cursor);
        cursor_u32(cursor);
        record->cpu = cpu < MAX_CPUS ? cpu : NO_CPU;
    }
}

static void skip_counter_values(Cursor *body, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
    cursor_take(body, size_of_words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                              PERF_FORMAT_TOTAL_TIME_RUNNING)));
    take_array(body, count, WORD + size_of_words(format & (PERF_FORMAT_ID | READ_LOST)));
}

static Cursor take_branches(Cursor *body, uint64_t branch_type)
{
    uint64_t count = cursor_u64(body);
    cursor_take(body, size_of_words(branch_type & BRANCH_HW_INDEX));
    Cursor branches = take_array(body, count, BRANCH_SIZE);
    take_array(body, count, size_of_words(branch_type & BRANCH_COUNTERS));
    return branches;
}

static Cursor take_user_stack(Cursor *body)
{
    uint64_t size = cursor_u64(body);
    Cursor stack = cursor_slice(body, size);
    uint64_t used = size ? cursor_u64(body) : 0;
    return cursor_slice(&stack, MIN(used, size));
}

/* The sums that `perf record --off-cpu` writes at its end have a time near 2^64 ns. */
static int64_t time_of_sample(const Attr *attr, int64_t time)
{
    bool at_end = G_UNLIKELY(time < 0) && time >= INT64_C(-0x100000000) &&
                  attr_is_software(attr, PERF_COUNT_SW_BPF_OUTPUT);
    return at_end ? AT_THE_END : time;
}

static bool parse_sample(PerfRecord *record)
{
    const Attr *attr = record->attr;
    uint64_t fields = attr->sample_type;
    Cursor body = record->body;
    cursor_take(&body, fields & PERF_SAMPLE_IDENTIFIER ? WORD : 0);
    record->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&body) : 0;
    take_identity(&body, fields, record);
    record->time = time_of_sample(attr, record->time);
    record->period = attr->by_frequency ? 0 : attr->period_or_frequency;
    if (fields & PERF_SAMPLE_PERIOD)
        record->period = cursor_u64(&body);
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(&body, attr->read_format);
    record->chain = take_array(&body, fields & PERF_SAMPLE_CALLCHAIN ? cursor_u64(&body) : 0, WORD);
    record->raw = cursor_slice(&body, fields & PERF_SAMPLE_RAW ? cursor_u32(&body) : 0);
    record->branches = fields & PERF_SAMPLE_BRANCH_STACK
                           ? take_branches(&body, attr->branch_sample_type)
                           : cursor_slice(&body, 0);
    bool has_registers = (fields & PERF_SAMPLE_REGS_USER) && cursor_u64(&body);
    record->user_registers =
        cursor_slice(&body, has_registers ? size_of_words(attr->user_registers) : 0);
    record->user_stack =
        fields & PERF_SAMPLE_STACK_USER ? take_user_stack(&body) : cursor_slice(&body, 0);
    return !body.overrun;
}

static bool parse_trailer(PerfRecord *record)
{
    uint64_t fields = record->attr->sample_type &
                      (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    Cursor trailer = record->body;
    if (record->attr->sample_id_all &&
        cursor_take(&trailer, cursor_left(&trailer) - size_of_words(fields)))
        take_identity(&trailer, fields, record);
    /* perf inject and older tools leave it out or fill it with ones. */
    if (record->time < 0 || record->time > MAX_TIME)
        record->time = 0;
    return true;
}

bool record_parse_off_cpu(PerfRecord *sample)
{
    Cursor raw = sample->raw;
    if (!cursor_left(&raw))
        return true;
    sample->pid = take_tid(&raw);
    sample->tid = take_tid(&raw);
    sample->period = cursor_u64(&raw);
    sample->chain = take_array(&raw, cursor_u64(&raw), WORD);
    return !raw.overrun;
}

bool record_parse(const Attrs *attrs, PerfRecord *record)
{
    record->attr = attr_of(attrs, record);
    record->time = 0;
    record->pid = record->tid = NO_TID;
    record->cpu = NO_CPU;
    if (!record->attr)
        return false;
    return record->type == PERF_RECORD_SAMPLE ? parse_sample(record) : parse_trailer(record);
}

int64_t record_time(const Attrs *attrs, PerfRecord *record)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return record_parse(attrs, record) ? record->time : -1;
    const Attr *attr = attr_of(attrs, record);
    if (!attr)
        return -1;
    uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    Cursor body = record->body;
    cursor_take(&body, size_of_words(attr->sample_type & before));
    return attr->sample_type & PERF_SAMPLE_TIME ? time_of_sample(attr, (int64_t)cursor_u64(&body))
                                                : 0;
}
