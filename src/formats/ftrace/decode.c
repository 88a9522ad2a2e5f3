#include "formats/ftrace/decode.h"

#include "formats/ftrace/prefix_cache.h"

#include <stdio.h>

enum { HINT_SLOTS = 256 };

typedef struct {
    const FtraceDialect *dialect;
    Lines *lines;
    Batch *batch;
    const char *instance;
    size_t untimed_losses; /* the batch's last events */
    int32_t hinted[HINT_SLOTS];
    uint8_t seen_cpus[MAX_CPUS / 8];
    PrefixCache cache;
} Decoder;

/* Lines with no event name are named after the events that print them. */
static EventType *unnamed_type(EventTypes *types, Text *text)
{
    if (text_is(*text, "<stack trace>"))
        return event_type_named(types, intern_string("kernel_stack"));
    if (text_is(*text, "<user stack trace>"))
        return event_type_named(types, intern_string("user_stack"));
    if (take(text, "sys_")) {
        bool entering = find_byte(*text, '(') < find_byte(*text, ' ');
        const char *end = find_byte(*text, entering ? '(' : ' ');
        char name[64];
        snprintf(name, sizeof name, "sys_%s_%.*s", entering ? "enter" : "exit",
                 (int)(end - text->at), text->at);
        return end < text->end ? event_type_named(types, intern_string(name)) : NULL;
    }
    return find_text(*text, " <-") ? event_type_named(types, intern_string("function")) : NULL;
}

/* Takes the event's name and its colon; NULL if the line has none. */
static EventType *take_type(EventTypes *types, Text *text)
{
    take_blanks(text);
    if (starts_with(*text, "(+") && take_through(text, ")", NULL)) /* --ts-diff */
        take_blanks(text);
    Text name = {text->at, text->at};
    while (name.end < text->end &&
           (g_ascii_isalnum(*name.end) || (*name.end && strchr("_.-+/", *name.end))))
        name.end++;
    if (text_empty(name) || name.end == text->end || *name.end != ':')
        return unnamed_type(types, text);
    text->at = name.end + 1;
    return event_type_find(types, name);
}

static void decode_stack(Decoder *decoder, const EventType *type, Text payload, const Event *event)
{
    Lines *lines = decoder->lines;
    Text frames = payload;
    while (lines_left(lines) && is_stack_line(lines_at(lines, lines->next)))
        frames.end = lines_take(lines).end;
    if (!decoder->dialect->stacks)
        return;
    bool kernel = strcmp(type->name, "kernel_stack") == 0;
    FtraceNote note = {
        .kind = kernel ? NOTE_KERNEL_STACK : NOTE_USER_STACK,
        .tid = event->tid,
        .cpu = event->cpu,
        .chain = chains_find(decoder->batch->chains, frames,
                             kernel ? parse_kernel_frame : parse_user_frame),
    };
    add_note(decoder->batch, note);
}

/* Decodes what follows the prefix. False if it is malformed. */
static bool decode_event(Decoder *decoder, const Prefix *prefix)
{
    Batch *batch = decoder->batch;
    Text text = prefix->rest;
    EventType *type = take_type(&batch->types, &text);
    if (!type)
        return false;
    Event *event = batch_next(batch);
    *event = (Event){.time = prefix->time,
                     .tid = prefix->tid,
                     .tgid = prefix->tgid,
                     .cpu = prefix->cpu,
                     .context = prefix->context};
    text = without_padding(text, type);
    if (type->fields && !event_type_decode(type, text, event) &&
        !decode_broken_payload(type, text, decoder->lines, has_prefix, event))
        return false;
    type->count++;
    decoder->cache.last = (LastLine){type, event->time, event->cpu};
    if (type->is_stack)
        decode_stack(decoder, type, text, event);
    else
        batch->count += type->fields || decoder->dialect->stacks;
    return true;
}

/* The task column comes from a table saved after the recording, so it is only a hint. */
static void add_hint(Decoder *decoder, const Prefix *prefix, Event event)
{
    int32_t *hinted = &decoder->hinted[prefix->tid % HINT_SLOTS];
    if (*hinted == prefix->tid || prefix->tid == 0 || text_is(prefix->task, "<...>"))
        return;
    *hinted = prefix->tid;
    event.kind = EVENT_THREAD_INFO;
    event.info.name = text_intern(prefix->task);
    batch_add(decoder->batch, &event);
}

/* What must come before the event of a line that is not in the cache. */
static void introduce(Decoder *decoder, const Prefix *prefix)
{
    Batch *batch = decoder->batch;
    Event event = {.time = prefix->time, .tid = NO_TID, .cpu = prefix->cpu};
    for (; decoder->untimed_losses; decoder->untimed_losses--)
        batch->events[batch->count - decoder->untimed_losses].time = prefix->time;
    uint8_t *seen = &decoder->seen_cpus[prefix->cpu / 8];
    if (!(*seen >> prefix->cpu % 8 & 1)) {
        *seen |= 1 << prefix->cpu % 8;
        add_note(batch, (FtraceNote){.kind = NOTE_FIRST_ON_CPU});
        batch_add(batch, &event);
    }
    event.tid = prefix->tid;
    event.tgid = prefix->tgid;
    add_hint(decoder, prefix, event);
    batch->in_preamble = false;
}

static bool decode_prefixed_line(Decoder *decoder, Text line, Prefix *prefix)
{
    if (prefix->ticks != decoder->dialect->ticks)
        return false;
    if (decoder->dialect->converted && prefix->blank_flags)
        prefix->context = CONTEXT_UNKNOWN;
    introduce(decoder, prefix);
    const char *instance = text_empty(prefix->instance) ? NULL : text_intern(prefix->instance);
    if (instance != decoder->instance) {
        decoder->instance = instance;
        add_note(decoder->batch, (FtraceNote){.kind = NOTE_INSTANCE, .instance = instance});
    }
    prefix_cache_learn(&decoder->cache, line, prefix, instance);
    return decode_event(decoder, prefix);
}

/* The kernel pads a name to its column, its newlines included. */
static bool decode_broken_line(Decoder *decoder)
{
    Lines rest = *decoder->lines;
    Text line;
    Prefix prefix;
    size_t width = take_broken_record(&rest, has_prefix, &line);
    if (!width || !parse_prefix(line, &prefix) ||
        (ptrdiff_t)width + (prefix.task.end - lines_raw(&rest, rest.next - 1).at) !=
            (ptrdiff_t)prefix.task_width)
        return false;
    *decoder->lines = rest;
    return decode_prefixed_line(decoder, line, &prefix);
}

/* trace_printk() may write several lines at once. */
static bool continues_message(const Decoder *decoder)
{
    const EventType *type = decoder->cache.last.type;
    return type && (strcmp(type->name, "bprint") == 0 || strcmp(type->name, "bputs") == 0);
}

/* The last line before a loss or the end says how long all was well. */
static void add_left_out(Decoder *decoder)
{
    LastLine *last = &decoder->cache.last;
    if (last->type && !last->type->fields && last->time != TIME_NOT_SEEN)
        batch_add(decoder->batch, &(Event){.time = last->time, .tid = NO_TID, .cpu = last->cpu});
    last->time = TIME_NOT_SEEN;
}

static bool decode_line(Decoder *decoder, Text line)
{
    Batch *batch = decoder->batch;
    Prefix prefix;
    if (text_empty(line))
        return true;
    if (!is_comment(line) && parse_prefix(line, &prefix))
        return decode_prefixed_line(decoder, line, &prefix);
    if (decode_broken_line(decoder))
        return true;
    add_left_out(decoder);
    size_t count = batch->count;
    if (!decode_remark(line, batch))
        return continues_name(decoder->lines) || continues_message(decoder) || is_stack_line(line);
    batch->in_preamble = false;
    decoder->untimed_losses += batch->count - count;
    return true;
}

void ftrace_decode(const void *dialect, Lines *lines, Batch *batch)
{
    Decoder decoder = {.dialect = dialect, .lines = lines, .batch = batch};
    decoder.cache.keeps_others = decoder.dialect->stacks;
    batch->types.converted = decoder.dialect->converted;
    while (lines_left(lines)) {
        /* A loss marker takes its time from the next line, so that one gets a full reading. */
        size_t uncached =
            decoder.untimed_losses ? 1 : prefix_cache_decode(&decoder.cache, lines, batch);
        for (size_t end = MIN(lines->next + uncached, lines->count); lines->next < end;) {
            if (!decode_line(&decoder, lines_take(lines)))
                batch_reject(batch, lines);
        }
    }
    add_left_out(&decoder);
}
