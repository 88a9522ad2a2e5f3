#include "formats/ftrace/html.h"

#include "formats/ftrace/prefix.h"
#include "formats/ftrace/process_dump.h"

enum { BLOCK_SIZE = 64 << 10 };

typedef enum {
    IN_PAGE,
    IN_DATA, /* a block that may yet turn out to be JSON or a list of processes */
    IN_TRACE,
    IN_PROCESSES,
} Place;

struct SystraceHtml {
    TextSource source;
    Place place;
    bool ended;
    Lines line;   /* its start, up to just past the limit */
    GString *out; /* what the last block gave */
    size_t out_read;
    size_t traced; /* bytes of ftrace text so far */
    GArray *processes;
    char block[BLOCK_SIZE];
};

bool is_systrace_html(Text head)
{
    while (take_blanks(&head) || take(&head, "\n") || take(&head, "\r") || take(&head, UTF8_BOM)) {
    }
    bool html = text_length(head) > strlen("<!doctype html") &&
                (g_ascii_strncasecmp(head.at, "<!doctype html", strlen("<!doctype html")) == 0 ||
                 g_ascii_strncasecmp(head.at, "<html", strlen("<html")) == 0);
    return html && (find_text(head, "System Trace") || find_text(head, "trace-data") ||
                    find_text(head, "linuxPerfData") || find_text(head, "trace-viewer"));
}

SystraceHtml *systrace_html_new(TextSource html)
{
    SystraceHtml *filter = g_new0(SystraceHtml, 1);
    filter->source = html;
    filter->out = g_string_new(NULL);
    filter->processes = g_array_new(false, false, sizeof(Event));
    return filter;
}

void systrace_html_free(SystraceHtml *html)
{
    lines_clear(&html->line);
    g_string_free(html->out, true);
    g_array_unref(html->processes);
    g_free(html);
}

/* Takes the tag or the assignment that opens a block. The viewer's code mentions both, but never
 * at the start of a line. */
static bool take_opening(Text *line)
{
    take_blanks(line);
    return take(line, "var linuxPerfData = \"") ||
           (take(line, "<script class=\"trace-data\"") && take_through(line, ">", NULL));
}

/* The part of the line that is ftrace text. */
static Text filter_line(SystraceHtml *html, Text line)
{
    Text nothing = {line.at, line.at};
    if (html->place == IN_PAGE) {
        if (!take_opening(&line))
            return nothing;
        html->place = IN_DATA;
    }
    /* The tag of a thread named "</script>" is never the end of its line. */
    Text inside = trim_line_end(line);
    bool closes = take_last(&inside, "</script>") || take_last(&inside, "\\n\";") ||
                  (take_last(&inside, "\";") && text_empty(text_trim(inside)));
    line = closes ? inside : line;
    if (html->place != IN_TRACE && !starts_with(text_trim(line), "{") &&
        (starts_with(line, "# tracer:") || has_prefix(line)))
        html->place = IN_TRACE;
    Event info;
    if (html->place == IN_PROCESSES && parse_process_row(trim_line_end(line), &info))
        g_array_append_val(html->processes, info);
    if (html->place == IN_DATA && text_is(text_trim(trim_line_end(line)), "PROCESS DUMP"))
        html->place = IN_PROCESSES;
    bool traced = html->place == IN_TRACE;
    if (closes)
        html->place = IN_PAGE;
    return traced ? line : nothing;
}

static void end_line(SystraceHtml *html)
{
    char *end = lines_reserve(&html->line, 0);
    memset(end, 0, TEXT_PADDING);
    Text kept = filter_line(html, (Text){html->line.text, end});
    g_string_append_len(html->out, kept.at, (gssize)text_length(kept));
    html->traced += text_length(kept);
    html->line.size = 0;
}

static bool filter_block(SystraceHtml *html, GError **error)
{
    ssize_t got = html->source.read(html->source.data, html->block, BLOCK_SIZE, error);
    if (got < 0)
        return false;
    html->ended = got < BLOCK_SIZE;
    g_string_erase(html->out, 0, (gssize)html->out_read);
    html->out_read = 0;
    for (const char *at = html->block, *end = at + got; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t length =
            MIN((size_t)((newline ? newline : end) - at), MAX_LINE_LENGTH + 1 - html->line.size);
        memcpy(lines_reserve(&html->line, length), at, length);
        html->line.size += length;
        if (!newline)
            break;
        end_line(html);
        g_string_append_c(html->out, '\n');
        at = newline + 1;
    }
    if (html->ended)
        end_line(html);
    return true;
}

static ssize_t read_filtered(void *data, void *buffer, size_t size, GError **error)
{
    SystraceHtml *html = data;
    size_t done = 0;
    while (done < size && !(html->ended && html->out_read == html->out->len)) {
        if (html->out_read == html->out->len && !filter_block(html, error))
            return -1;
        size_t length = MIN(size - done, html->out->len - html->out_read);
        memcpy((char *)buffer + done, html->out->str + html->out_read, length);
        html->out_read += length;
        done += length;
    }
    return (ssize_t)done;
}

const uint8_t *systrace_html_head(SystraceHtml *html, size_t *size, GError **error)
{
    enum { MAX_HEAD = 1 << 20 }; /* the viewer's lines, each a mere newline here, come first */
    while (!html->ended && html->traced < BLOCK_SIZE && html->out->len < MAX_HEAD) {
        if (!filter_block(html, error))
            return NULL;
    }
    *size = html->out->len;
    return (const uint8_t *)html->out->str;
}

const GArray *systrace_html_processes(const SystraceHtml *html)
{
    return html->processes;
}

TextSource systrace_html_text(SystraceHtml *html)
{
    return (TextSource){read_filtered, html};
}
