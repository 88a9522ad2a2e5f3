/* A line's start up to its time's decimal point (its stem) changes only with the task, the CPU, the
 * flags and the second. So each stem is parsed once in a chunk, and after that merely recognised.
 */
#include "read/ftrace/decode.h"

#include "base/units.h"
#include "read/ftrace/prefix.h"

#include <stdio.h>

enum {
    STEM_WIDTH = 80,
    MIN_STEM_LENGTH = 24,
    STEM_BITS = 8,
    HINT_SLOTS = 256,
    PADDED_NAME_WIDTH = 21, /* trace-cmd pads an event's name to this, after its colon */
};

typedef struct {
    char text[STEM_WIDTH];
    size_t length;
    int64_t second;
    const char *instance;
    int32_t tid, tgid;
    uint16_t cpu;
    uint8_t context;
    bool blank_flags;
} Stem;

typedef struct {
    const FtraceDialect *dialect;
    Lines *lines;
    Batch *batch;
    size_t stem_length; /* of the last that was parsed */
    const char *instance;
    size_t untimed_losses; /* the batch's last events */
    const EventType *last_type;
    const EventType *kernel_stack, *user_stack;
    Event left_out; /* the last line's, if it was not kept; else its time is TIME_NOT_SEEN */
    int32_t hinted[HINT_SLOTS];
    uint8_t seen_cpus[MAX_CPUS / 8];
    Stem stems[1 << STEM_BITS];
} Decoder;

/* The pid, the CPU and the flags lie within 32 bytes of the decimal point. */
HOT Stem *stem_slot(Decoder *decoder, const char *line, size_t length)
{
    const char *end = line + length;
    uint64_t hash = (word_at(end - 24) * 0xff51afd7ed558ccdU ^ word_at(end - 16)) +
                    word_at(line + 16) * 0xc4ceb9fe1a85ec53U;
    return &decoder->stems[hash * 0x9e3779b97f4a7c15U >> (64 - STEM_BITS)];
}

static void enter_instance(Decoder *decoder, const char *instance)
{
    decoder->instance = instance;
    add_note(decoder->batch, (FtraceNote){.kind = NOTE_INSTANCE, .instance = instance});
}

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
static EventType *take_new_type(EventTypes *types, Text *text)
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

HOT EventType *take_type(EventTypes *types, Text *text)
{
    Text name = *text;
    if (G_LIKELY(take(&name, " "))) {
        name.end = find_byte(name, ':');
        EventType *type = event_type_recall(types, name);
        if (G_LIKELY(type && name.end < text->end)) {
            text->at = name.end + 1;
            return type;
        }
    }
    Text rest = *text; /* a copy, so that `text` can live in registers */
    EventType *type = take_new_type(types, &rest);
    *text = rest;
    return type;
}

static void decode_stack(Decoder *decoder, const EventType *type, Text payload, const Event *event)
{
    Lines *lines = decoder->lines;
    Text frames = payload;
    while (lines_left(lines) && is_stack_line(lines_at(lines, lines->next)))
        frames.end = lines_take(lines).end;
    if (!decoder->dialect->stacks)
        return;
    bool kernel = type == decoder->kernel_stack;
    FtraceNote note = {
        .kind = kernel ? NOTE_KERNEL_STACK : NOTE_USER_STACK,
        .tid = event->tid,
        .cpu = event->cpu,
        .chain = chains_find(decoder->batch->chains, frames,
                             kernel ? parse_kernel_frame : parse_user_frame),
    };
    add_note(decoder->batch, note);
}

/* Takes the padding, and leaves any spaces after it, with which a name may start. */
HOT void take_padding(Text *payload, const EventType *type)
{
    const char *limit = payload->at + MAX(PADDED_NAME_WIDTH - (ptrdiff_t)type->length, 1);
    take_spaces(payload);
    payload->at = MIN(payload->at, limit);
}

/* Decodes what follows the prefix. False if it is malformed. */
HOT bool decode_event(Decoder *decoder, const Stem *stem, int64_t time, Text text)
{
    Batch *batch = decoder->batch;
    EventType *type = take_type(&batch->types, &text);
    if (G_UNLIKELY(!type))
        return false;
    Event *event = batch_next(batch);
    event->time = time;
    event->tid = stem->tid;
    event->tgid = stem->tgid;
    event->stack = 0;
    event->cpu = stem->cpu;
    event->kind = EVENT_OTHER;
    event->context = stem->context;
    if (type->decode) {
        take_padding(&text, type);
        if (G_UNLIKELY(!event_type_decode(type, text, event)) &&
            !decode_broken_payload(type, text, decoder->lines, has_prefix, event))
            return false;
        /* The kernel wakes with interrupts off, so these flags are not its own. */
        if (G_UNLIKELY(stem->blank_flags) && event->kind <= EVENT_WAKEUP_NEW)
            event->context = CONTEXT_UNKNOWN;
    }
    type->count++;
    decoder->last_type = type;
    bool kept = event->kind != EVENT_OTHER || decoder->dialect->stacks;
    if (G_UNLIKELY(type == decoder->kernel_stack || type == decoder->user_stack)) {
        decode_stack(decoder, type, text, event);
        kept = false;
    }
    batch->count += kept;
    decoder->left_out.time = kept ? TIME_NOT_SEEN : time;
    decoder->left_out.cpu = stem->cpu;
    return true;
}

/* False if the line's stem is not one that has been seen. */
HOT bool decode_familiar_line(Decoder *decoder, Text line)
{
    size_t length = decoder->stem_length;
    if (text_length(line) <= length)
        return false;
    const Stem *stem = stem_slot(decoder, line.at, length);
    Text rest = {line.at + length, line.end};
    int64_t fraction;
    if (stem->length != length || !same_start(stem->text, line.at, length, STEM_WIDTH) ||
        !take_fraction(&rest, &fraction) || !take(&rest, ":"))
        return false;
    if (G_UNLIKELY(stem->instance != decoder->instance))
        enter_instance(decoder, stem->instance);
    if (G_UNLIKELY(!decode_event(decoder, stem, stem->second + fraction, rest)))
        batch_reject(decoder->batch, decoder->lines);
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

/* What must come before the event of a line with a new stem. */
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

static bool decode_prefixed_line(Decoder *decoder, Text line, const Prefix *prefix)
{
    if (prefix->ticks != decoder->dialect->ticks)
        return false;
    introduce(decoder, prefix);
    Stem stem = {
        .length = prefix->fraction ? (size_t)(prefix->fraction - line.at) : 0,
        .second = prefix->time - prefix->time % SECOND,
        .instance = text_empty(prefix->instance) ? NULL : text_intern(prefix->instance),
        .tid = prefix->tid,
        .tgid = prefix->tgid,
        .cpu = prefix->cpu,
        .context = prefix->context,
        .blank_flags = prefix->blank_flags,
    };
    if (stem.length >= MIN_STEM_LENGTH && stem.length <= STEM_WIDTH) {
        memcpy(stem.text, line.at, STEM_WIDTH);
        *stem_slot(decoder, line.at, stem.length) = stem;
        decoder->stem_length = stem.length;
    }
    if (stem.instance != decoder->instance)
        enter_instance(decoder, stem.instance);
    return decode_event(decoder, &stem, prefix->time, prefix->rest);
}

/* The kernel pads a name to its column, its newlines included. */
static bool decode_broken_line(Decoder *decoder)
{
    Lines rest = *decoder->lines;
    Text line;
    Prefix prefix;
    if (!take_broken_record(&rest, has_prefix, &line) || !parse_prefix(line, &prefix))
        return false;
    size_t width = (size_t)(prefix.task.end - line.at);
    if (width - (find_text(prefix.task, "\r\n") != NULL) != prefix.task_width)
        return false;
    *decoder->lines = rest;
    return decode_prefixed_line(decoder, line, &prefix);
}

/* trace_printk() may write several lines at once. */
static bool continues_message(const Decoder *decoder)
{
    const EventType *type = decoder->last_type;
    return type && (strcmp(type->name, "bprint") == 0 || strcmp(type->name, "bputs") == 0);
}

/* The last line before a loss or the end says how long all was well. */
static void add_left_out(Decoder *decoder)
{
    if (decoder->left_out.time != TIME_NOT_SEEN)
        batch_add(decoder->batch, &decoder->left_out);
    decoder->left_out.time = TIME_NOT_SEEN;
}

static bool decode_other_line(Decoder *decoder, Text line)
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
    if (batch->count > count) {
        decoder->untimed_losses++;
        decoder->stem_length = SIZE_MAX; /* so that the next line is introduced */
    }
    return true;
}

void ftrace_decode(const void *dialect, Lines *lines, Batch *batch)
{
    Decoder decoder = {
        .dialect = dialect,
        .lines = lines,
        .batch = batch,
        .stem_length = SIZE_MAX,
        .kernel_stack = event_type_named(&batch->types, intern_string("kernel_stack")),
        .user_stack = event_type_named(&batch->types, intern_string("user_stack")),
        .left_out = {.time = TIME_NOT_SEEN, .tid = NO_TID},
    };
    while (lines_left(lines)) {
        Text line = lines_take(lines);
        if (G_UNLIKELY(!decode_familiar_line(&decoder, line)) && !decode_other_line(&decoder, line))
            batch_reject(batch, lines);
    }
    add_left_out(&decoder);
}
