/* A chunk of text in a padded buffer, and a walk over its lines. */
#pragma once

#include "formats/text/newlines.h"
#include "formats/text/text.h"

#define UTF8_BOM "\xef\xbb\xbf"

typedef struct {
    char *text;
    size_t size, capacity;
    uint32_t *starts; /* of each line, and of the one after the last */
    size_t count, max_lines;
    size_t next;       /* the walk's place, and so the number of the line last taken */
    bool unterminated; /* the input ends here, without a newline */
} Lines;

typedef bool (*RecordTest)(Text line);

void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* Where `more` bytes may be written after the `size` that there are. */
char *lines_reserve(Lines *lines, size_t more);
/* Finds the lines of the text, and starts the walk. */
void lines_index(Lines *lines, NewlineScanner scanner);
/* The lines of an input's head, for telling its dialect. The last may be cut short. */
Lines lines_of_head(const uint8_t *head, size_t size);

/* With everything but its newline. */
HOT Text lines_raw(const Lines *lines, size_t index)
{
    return (Text){lines->text + lines->starts[index], lines->text + lines->starts[index + 1] - 1};
}

/* Without blanks, CRs or the `\n\` of old systrace at the end. */
Text trim_line_end(Text line);

HOT Text lines_at(const Lines *lines, size_t index)
{
    Text line = lines_raw(lines, index);
    uint8_t last = (uint8_t)line.end[-1];
    return G_LIKELY(last > ' ' && last != '\\') ? line : trim_line_end(line);
}

HOT bool lines_left(const Lines *lines)
{
    return lines->next < lines->count;
}

HOT Text lines_take(Lines *lines)
{
    return lines_at(lines, lines->next++);
}

/* "#" alone or before a blank; "#hash" may be a task. */
bool is_comment(Text line);
