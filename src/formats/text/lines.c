#include "formats/text/lines.h"

void lines_clear(Lines *lines)
{
    if (lines->text)
        g_free(lines->text - TEXT_PADDING);
    g_free(lines->starts);
}

char *lines_reserve(Lines *lines, size_t more)
{
    if (!lines->text || lines->size + more > lines->capacity) {
        lines->capacity = MAX(lines->size + more, 2 * lines->capacity);
        char *buffer = g_realloc(lines->text ? lines->text - TEXT_PADDING : NULL,
                                 TEXT_PADDING + lines->capacity + 1 + TEXT_PADDING);
        memset(buffer, 0, TEXT_PADDING);
        lines->text = buffer + TEXT_PADDING;
    }
    return lines->text + lines->size;
}

void lines_index(Lines *lines, NewlineScanner scanner)
{
    lines->unterminated = lines->size && lines->text[lines->size - 1] != '\n';
    if (lines->unterminated)
        lines->text[lines->size++] = '\n';
    memset(lines->text + lines->size, 0, TEXT_PADDING);
    /* Room for nothing but newlines; the pages that are never touched cost nothing. */
    if (!lines->starts || lines->size > lines->max_lines) {
        lines->max_lines = MAX(lines->size, 2 * lines->max_lines);
        g_free(lines->starts);
        lines->starts = g_new(uint32_t, 1 + lines->max_lines + NEWLINE_SLACK);
    }
    lines->starts[0] = 0;
    lines->count = scanner(lines->text, lines->size, lines->starts + 1);
    lines->next = 0;
}

Lines lines_of_head(const uint8_t *head, size_t size)
{
    Lines lines = {0};
    memcpy(lines_reserve(&lines, size), head, size);
    lines.size = size;
    lines_index(&lines, newline_scanner());
    if (lines.count && starts_with(lines_raw(&lines, 0), UTF8_BOM))
        lines.starts[0] += strlen(UTF8_BOM);
    return lines;
}

Text trim_line_end(Text line)
{
    while (take_last(&line, " ") || take_last(&line, "\r") || take_last(&line, "\t") ||
           take_last(&line, "\\n\\")) {
    }
    return line;
}

bool is_comment(Text line)
{
    return take(&line, "#") && (text_empty(line) || take_blanks(&line) || take(&line, "##"));
}
