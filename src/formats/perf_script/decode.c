#include "formats/perf_script/decode.h"

#include "formats/perf_script/header.h"

typedef struct {
    const PerfDialect *dialect;
    Lines *lines;
    Batch *batch;
    RecordTest is_header;
} Decoder;

/* Only a line that starts with a tab is surely no header. Others are simpleperf's frames, tabs that
 * were turned into spaces, and the source lines that follow a frame. */
static bool continues_chain(const Decoder *decoder, Text line, bool after_frame)
{
    if (G_LIKELY(starts_with(line, "\t")))
        return true;
    bool source_line = after_frame && starts_with(line, "  ");
    return (source_line || looks_like_frame(line)) && !decoder->is_header(line);
}

/* Takes the call chain after a header; it is empty if there is none. */
static Text take_chain(Decoder *decoder)
{
    Lines *lines = decoder->lines;
    size_t first = lines->next;
    size_t next = first;
    /* Most of the file passes through this loop. */
    while (next < lines->count && lines->text[lines->starts[next]] == '\t')
        next++;
    while (next < lines->count && continues_chain(decoder, lines_at(lines, next), next > first))
        next++;
    if (next > first && next == lines->count && lines->unterminated &&
        !ends_with(lines_at(lines, next - 1), ")"))
        next--; /* it is cut off */
    lines->next = next;
    const char *start = lines->text + lines->starts[first];
    return (Text){start, next > first ? lines_raw(lines, next - 1).end : start};
}

static void decode_side_record(const Header *header, Event *event)
{
    Text payload = text_trim(header->payload);
    uint64_t count = 0;
    if (text_is(header->event, "PERF_RECORD_LOST")) {
        if (take(&payload, "lost "))
            take_decimal(&payload, &count);
        *event = (Event){.kind = EVENT_LOST, .time = event->time, .tid = NO_TID, .cpu = event->cpu};
        event->lost.count = MIN(count, UINT32_MAX);
    } else if (!starts_with(header->event, "PERF_RECORD_SWITCH")) {
        return;
    } else if (take(&payload, "IN")) {
        event->kind = EVENT_SWITCH_IN;
    } else if (take(&payload, "OUT")) {
        event->kind = EVENT_SWITCH_OUT;
        event->change.prev_state = take(&payload, " preempt") ? TASK_PREEMPTED : TASK_WAITING;
    }
}

/* The record is the sleeper's switch-out, moved to the end of its sleep, whose length is the
 * period. By then the sleeper is on no CPU. */
static void make_injected_wait(const Header *header, Event *event)
{
    bool has_fields = event->kind == EVENT_SWITCH;
    Event wait = {.kind = EVENT_WAIT_STAT, .time = event->time, .tid = NO_TID, .cpu = NO_CPU};
    wait.wait_stat.tid = has_fields ? event->change.prev_tid : header->tid;
    wait.wait_stat.comm = has_fields ? event->change.prev_comm : text_comm(header->comm);
    wait.wait_stat.delay = (int64_t)MIN(header->period, MAX_TIME);
    wait.wait_stat.state =
        has_fields && event->change.prev_state == TASK_BLOCKED ? TASK_BLOCKED : TASK_SLEEPING;
    wait.wait_stat.sleeper_stack = true;
    if (wait.wait_stat.tid == NO_TID)
        wait.kind = EVENT_OTHER;
    *event = wait;
}

static bool decode_tracepoint(Decoder *decoder, const Header *header, Event *event, PerfNote *note)
{
    EventType *type = event_type_find(&decoder->batch->types, header->tracepoint);
    Text payload = header->payload;
    if (type->fields && text_empty(payload)) {
        note->lacks_fields = !decoder->dialect->injected;
        if (type->kind == EVENT_SWITCH && note->lacks_fields)
            event->kind = EVENT_SWITCH_OUT;
    } else if (type->fields && !event_type_decode(type, payload, event) &&
               !decode_broken_payload(type, payload, decoder->lines, decoder->is_header, event)) {
        return false;
    }
    if (type->kind == EVENT_SWITCH && decoder->dialect->injected)
        make_injected_wait(header, event);
    type->count++;
    return true;
}

static void decode_sample(Decoder *decoder, const Header *header, Event *event, PerfNote *note)
{
    note->source =
        text_empty(header->event) ? intern_string("samples") : text_intern(header->event);
    event_type_named(&decoder->batch->types, note->source)->count++;
    if (text_is(header->event, "offcpu-time")) {
        note->source = NULL;
        event->kind = EVENT_WAIT_TOTAL;
        event->wait_total.ns = (int64_t)MIN(header->period, MAX_TIME);
        event->wait_total.count = 1;
        event->wait_total.state = TASK_WAITING;
        return;
    }
    event->kind = EVENT_SAMPLE;
    event->sample.period = header->period;
}

/* For a task that it knows no name of, perf writes ":" and the tid. */
static const char *known_comm(const Header *header)
{
    Text rest = header->comm;
    int64_t tid;
    bool unknown = take(&rest, ":") && take_integer(&rest, &tid) && tid == header->tid;
    return unknown || text_empty(header->comm) ? NULL : text_intern(header->comm);
}

static void decode_record(Decoder *decoder, const Header *header)
{
    Batch *batch = decoder->batch;
    Event *event = batch_next(batch);
    *event =
        (Event){.time = header->time, .tid = header->tid, .tgid = header->tgid, .cpu = header->cpu};
    PerfNote note = {.comm = known_comm(header), .is_sample_record = true};
    bool sound = true;
    batch->in_preamble = false;
    if (starts_with(header->event, "PERF_RECORD_")) {
        note.is_sample_record = false;
        decode_side_record(header, event);
        if (event->kind == EVENT_OTHER)
            return; /* and its time may be 0 */
    } else if (text_empty(header->tracepoint)) {
        decode_sample(decoder, header, event, &note);
    } else if (!(sound = decode_tracepoint(decoder, header, event, &note))) {
        batch_reject(batch, decoder->lines);
    }
    Text chain = take_chain(decoder);
    if (!sound)
        return;
    if (text_empty(chain) && (event->kind == EVENT_SAMPLE || event->kind == EVENT_WAIT_TOTAL))
        chain = header->payload; /* with no call chain, the one frame is on the same line */
    if (decoder->dialect->stacks && event->kind != EVENT_OTHER && !text_empty(chain))
        note.chain = chains_find(batch->chains, chain, parse_perf_frame);
    g_array_append_val(batch->notes, note);
    batch->count++;
}

static bool parse_own_header(const Decoder *decoder, Text line, Header *header)
{
    return !is_comment(line) && parse_header(line, header) &&
           header->timed != decoder->dialect->untimed;
}

/* A name with a newline in it, which makes the line last taken its first half. */
static bool take_broken_header(Decoder *decoder, Header *header)
{
    Lines rest = *decoder->lines;
    Text line;
    if (!take_broken_record(&rest, decoder->is_header, &line) ||
        !parse_own_header(decoder, line, header) || text_length(header->comm) > MAX_NAME_LENGTH)
        return false;
    *decoder->lines = rest;
    return true;
}

static void decode_line(Decoder *decoder, Text line)
{
    Header header;
    bool found = parse_own_header(decoder, line, &header);
    if (!found && (is_comment(line) || continues_name(decoder->lines)))
        return;
    if (found || (!decoder->batch->in_preamble && take_broken_header(decoder, &header)))
        decode_record(decoder, &header);
    else
        batch_reject(decoder->batch, decoder->lines);
}

void perf_script_decode(const void *dialect, Lines *lines, Batch *batch)
{
    const PerfDialect *perf = dialect;
    Decoder decoder = {perf, lines, batch, header_test(!perf->untimed)};
    while (lines_left(lines)) {
        Text line = lines_take(lines);
        if (!text_empty(line))
            decode_line(&decoder, line);
    }
}
