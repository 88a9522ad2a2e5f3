#include "formats/text/chunker.h"

enum {
    READ_SIZE = 256 << 10,     /* a chunk and its events stay in a core's own cache */
    MAX_RECORD_SIZE = 2 << 20, /* past this, a call chain is cut in two */
};

/* The line whose newline is just before `start`. */
static Text line_before(const char *text, const char *start)
{
    const char *newline = memrchr(text, '\n', (size_t)(start - 1 - text));
    return trim_line_end((Text){newline ? newline + 1 : text, start - 1});
}

/* The start of the last whole line that begins a record, or NULL. A short line before it could be
 * the first half of its task's name, so that is no place to cut. */
static const char *find_cut(const Chunker *chunker, const char *text, const char *end)
{
    const char *candidate = NULL;
    for (const char *start = end; start > text;) {
        Text line = line_before(text, start);
        start = line.at;
        if (text_empty(line))
            continue;
        if (candidate && text_length(line) > MAX_NAME_LENGTH + 1 &&
            !(chunker->binds_next && chunker->binds_next(line)))
            return candidate;
        candidate = chunker->starts_record(line) ? line.at : NULL;
    }
    return NULL;
}

static bool read_more(Chunker *chunker, Lines *lines, GError **error)
{
    size_t wanted = MAX(READ_SIZE, lines->size);
    char *room = lines_reserve(lines, wanted);
    ssize_t got = chunker->source.read(chunker->source.data, room, wanted, error);
    chunker->ended = got < (ssize_t)wanted;
    if (got < 0)
        return false;
    lines->size += (size_t)got;
    memset(lines->text + lines->size, 0, TEXT_PADDING);
    if (!chunker->started && starts_with((Text){room, room + got}, UTF8_BOM)) {
        lines->size -= strlen(UTF8_BOM);
        memmove(room, room + strlen(UTF8_BOM), lines->size);
    }
    chunker->started = true;
    return true;
}

bool chunker_next(Chunker *chunker, Lines *lines, GError **error)
{
    GByteArray *carried = chunker->carried;
    lines->size = 0;
    if (carried->len)
        memcpy(lines_reserve(lines, carried->len), carried->data, carried->len);
    lines->size = carried->len;

    const char *cut = NULL;
    while (!cut) {
        if (!read_more(chunker, lines, error))
            return false;
        const char *end = lines->text + lines->size;
        const char *newline = memrchr(lines->text, '\n', lines->size);
        const char *tail = newline ? newline + 1 : lines->text;
        chunker->ended |= end - tail > MAX_LINE_LENGTH;
        if (chunker->ended)
            return true;
        cut = find_cut(chunker, lines->text, tail);
        if (!cut && lines->size >= MAX_RECORD_SIZE)
            cut = tail;
    }
    size_t kept = (size_t)(cut - lines->text);
    g_byte_array_set_size(carried, 0);
    g_byte_array_append(carried, (const uint8_t *)cut, lines->size - kept);
    lines->size = kept;
    return true;
}
