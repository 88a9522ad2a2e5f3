/* ftrace's text: from the kernel, trace-cmd report, atrace or systrace. */
#include "formats/ftrace/html.h"
#include "formats/ftrace/order.h"
#include "formats/ftrace/prefix.h"
#include "formats/text/pipeline.h"

typedef struct {
    bool html, has_header, converted;
    size_t timed_lines, tick_lines;
} Survey;

/* The kernel records the scheduler's events with interrupts off, so their flags are never blank. */
static bool is_converted(const Prefix *prefix)
{
    return prefix->blank_flags &&
           (starts_with(prefix->rest, " sched_switch") || starts_with(prefix->rest, " sched_wak"));
}

static Survey survey_head(const uint8_t *head, size_t size)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    Survey survey = {.html = is_systrace_html((Text){lines.text, lines.text + lines.size})};
    while (!survey.html && lines_left(&lines)) {
        Text line = lines_take(&lines);
        Prefix prefix;
        if (parse_prefix(line, &prefix)) {
            ++*(prefix.ticks ? &survey.tick_lines : &survey.timed_lines);
            survey.converted |= is_converted(&prefix);
        } else if (starts_with(line, "# tracer:") || starts_with(line, "cpus=")) {
            survey.has_header = true;
        }
    }
    return survey;
}

static bool recognises(const uint8_t *head, size_t size)
{
    Survey survey = survey_head(head, size);
    return survey.html || survey.has_header || survey.timed_lines || survey.tick_lines;
}

static bool read_ftrace_text(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                             GError **error)
{
    if (!check_line_ends(input, error))
        return false;
    size_t head_size;
    const uint8_t *head = input_head(input, &head_size);
    Survey survey = survey_head(head, head_size);
    TextSource source = text_source_of(input);
    g_autoptr(SystraceHtml) html = survey.html ? systrace_html_new(source) : NULL;
    if (html) {
        if (!(head = systrace_html_head(html, &head_size, error)))
            return false;
        survey = survey_head(head, head_size);
    }
    trace->ticks = survey.tick_lines > survey.timed_lines;

    g_autoptr(FtraceOrder) order = ftrace_order_new(trace, sink, options->stacks);
    TextFormat format = {
        .starts_record = has_prefix,
        .binds_next = is_loss_marker,
        .note_size = sizeof(FtraceNote),
        .decode = ftrace_decode,
        .dialect = &(FtraceDialect){.ticks = trace->ticks,
                                    .converted = survey.converted,
                                    .stacks = options->stacks},
        .deliver = ftrace_order_take,
        .reader = order,
    };
    if (!read_text(html ? systrace_html_text(html) : source, &format, options->jobs, trace, error))
        return false;
    if (!ftrace_order_finish(order, error))
        return false;
    const GArray *processes = html ? systrace_html_processes(html) : NULL;
    if (processes && processes->len)
        sink.take(sink.data, (const Event *)processes->data, processes->len);
    if (g_hash_table_size(trace->event_counts) == 0)
        return fail(error, "the trace holds no events. Record some with: "
                           "trace-cmd record -e sched -e task COMMAND");
    return true;
}

const Format ftrace_text_format = {"ftrace-text", recognises, read_ftrace_text};
