/* Folded stacks, a line for each: "app;main;nap 500". */
#include "formats/summed/stacks.h"

/* Leaves the frames in `line`. */
static bool take_last_weight(Text *line, double *weight)
{
    Text number = {line->end, line->end};
    while (number.at > line->at && number.at[-1] != ' ' && number.at[-1] != '\t')
        number.at--;
    *line = text_trim((Text){line->at, number.at});
    return !text_empty(*line) && parse_weight(number, weight);
}

static bool is_folded(const uint8_t *head, size_t size)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    size_t weighted = 0;
    size_t others = 0;
    bool nested = false;
    while (lines_left(&lines)) {
        Text line = lines_take(&lines);
        double weight;
        if (text_empty(line) || is_comment(line))
            continue;
        bool is_stack = take_last_weight(&line, &weight);
        weighted += is_stack;
        others += !is_stack && weighted && lines_left(&lines);
        nested |= is_stack && find_byte(line, ';') < line.end;
    }
    return nested && weighted > 2 * others && !memchr(head, '\0', size);
}

typedef struct {
    uint64_t doubled; /* lines with a second number */
    bool nested;      /* a line has had several frames */
} Folded;

static bool take_line(SummedStacks *stacks, void *parser, Text line)
{
    Folded *folded = parser;
    double weight;
    double other;
    if (text_empty(line) || is_comment(line))
        return true;
    if (!take_last_weight(&line, &weight))
        return false;
    /* A prompt, such as "$ offcputime -f 30", ends in a number too. */
    folded->nested |= find_byte(line, ';') < line.end;
    if (!folded->nested && (find_text(line, "$ ") || find_text(line, "# ")))
        return true;
    Text rest = line;
    folded->doubled += take_last_weight(&rest, &other);
    for (rest = line; !text_empty(rest); take(&rest, ";")) {
        Text name = {rest.at, find_byte(rest, ';')};
        rest.at = name.end;
        name = text_trim(name);
        bool kernel = take_last(&name, "_[k]");
        if (!text_empty(name))
            add_frame(stacks, name, kernel);
    }
    add_stack(stacks, weight);
    return true;
}

static bool read_folded(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                        GError **error)
{
    Folded folded = {0};
    if (!read_summed_stacks(input, options, trace, sink, take_line, &folded, "samples", error))
        return false;
    if (folded.doubled > 1 && folded.doubled == trace_event_count(trace, "stack"))
        return fail(error, "every line has two numbers, as difffolded.pl writes them: give the two "
                           "files that it compared to 'whywait diff'");
    return true;
}

const Format folded_format = {"folded", is_folded, read_folded};
