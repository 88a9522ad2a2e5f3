#include "formats/text/batch.h"

enum {
    MAX_BROKEN_LINES = 2 * MAX_NAME_LENGTH,
    MAX_BROKEN_SIZE = 4352, /* exec's path, and the fields around it */
};

Batch *batch_new(size_t note_size)
{
    Batch *batch = g_new0(Batch, 1);
    batch->notes = g_array_new(false, false, note_size);
    batch->chains = chains_new();
    event_types_init(&batch->types);
    return batch;
}

void batch_finish(Batch *batch, Trace *trace)
{
    event_types_finish(&batch->types, trace);
    chains_free(batch->chains);
    g_array_unref(batch->notes);
    g_free(batch->events);
    g_free(batch);
}

void batch_start(Batch *batch, const Lines *lines, bool first)
{
    batch->count = batch->malformed = batch->overlong = 0;
    batch->in_preamble = first;
    batch->lines = lines->count;
    batch->unterminated = lines->unterminated && !text_empty(lines_at(lines, lines->count - 1));
    batch->cut_off = false;
    g_array_set_size(batch->notes, 0);
    chains_limit(batch->chains);
}

void batch_grow(Batch *batch)
{
    batch->capacity = MAX(2 * batch->capacity, 256);
    batch->events = g_renew(Event, batch->events, batch->capacity);
}

void batch_reject(Batch *batch, const Lines *lines)
{
    if (lines->unterminated && !lines_left(lines))
        batch->cut_off = true;
    else if (!batch->in_preamble && batch->malformed++ == 0)
        batch->first_malformed = lines->next;
}

static Text without_return(Text line)
{
    take_last(&line, "\r");
    return line;
}

bool decode_broken_payload(const EventType *type, Text payload, Lines *lines,
                           RecordTest starts_record, Event *event)
{
    char buffer[TEXT_PADDING + MAX_BROKEN_SIZE + TEXT_PADDING] = "";
    char *start = buffer + TEXT_PADDING;
    char *end = start;
    size_t last = MIN(lines->count, lines->next + MAX_BROKEN_LINES);
    for (size_t i = lines->next - 1; i < last; i++) {
        Text piece = without_return(lines_raw(lines, i));
        bool first = i < lines->next;
        if (first)
            piece.at = payload.at;
        if (text_length(piece) >= (size_t)(start + MAX_BROKEN_SIZE - end) ||
            (!first && starts_record(lines_at(lines, i))))
            return false;
        end = mempcpy(end, piece.at, text_length(piece));
        if (!first && event_type_decode(type, trim_line_end((Text){start, end}), event)) {
            lines->next = i + 1;
            return true;
        }
        *end++ = '\n';
    }
    return false;
}

bool continues_name(const Lines *lines)
{
    /* Look at as much of what precedes the line as a name and its key could fill. */
    const char *start = lines_raw(lines, lines->next - 1).at;
    size_t reach = MIN((size_t)(start - lines->text), strlen("comm=") + MAX_NAME_LENGTH + 1);
    Text before = {start - reach, start};
    Text name;
    if (take_last_through(&before, "comm=", &name))
        return find_byte(name, '=') == name.end;
    return take_last_through(&before, " [", &name) && find_byte(name, ']') == name.end;
}

size_t take_broken_record(Lines *lines, RecordTest starts_record, Text *joined)
{
    size_t length = 0;
    for (size_t i = lines->next; i < lines->count; i++) {
        length += text_length(without_return(lines_raw(lines, i - 1))) + 1;
        if (length > MAX_NAME_LENGTH + 1) /* with its padding */
            break;
        if (starts_record(lines_at(lines, i))) {
            *joined = (Text){lines_raw(lines, lines->next - 1).at, lines_at(lines, i).end};
            lines->next = i + 1;
            return length;
        }
    }
    return 0;
}
