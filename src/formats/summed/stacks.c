#include "formats/summed/stacks.h"

#include "formats/text/pipeline.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_FRAMES = 4096 };

typedef struct {
    int64_t weight;
    int32_t tid;
    StackId stack;
    TaskState state;
    Answer iowait;
    bool stated; /* by one of whywait's own remarks */
} Sum;

bool parse_weight(Text text, double *weight)
{
    Text rest = text;
    uint64_t whole;
    if (!take_decimal(&rest, &whole))
        return false;
    *weight = (double)whole;
    if (take(&rest, ".")) {
        for (double scale = 0.1; !text_empty(rest) && g_ascii_isdigit(*rest.at); scale /= 10)
            *weight += (*rest.at++ - '0') * scale;
    }
    return text_empty(rest);
}

void add_frame(SummedStacks *stacks, Text name, bool kernel)
{
    Frame frame = {.function = text_intern(name), .kernel = kernel};
    if (stacks->frames->len < MAX_FRAMES)
        g_array_append_val(stacks->frames, frame);
}

/* A task that calls `schedule` on its way back to user space has been preempted. */
static bool is_called_on_return(const GArray *frames, guint index)
{
    const char *caller = index ? g_array_index(frames, Frame, index - 1).function : "";
    return strstr(caller, "exit_to_user") || strcmp(caller, "do_notify_resume") == 0;
}

/* Leaves TASK_STATE_UNKNOWN for a stack that is on a CPU. The innermost frames decide, but
 * `schedule` may be followed by frames of the switch and of the tracer. */
static void find_state(const GArray *frames, Sum *sum)
{
    enum { REACH = 8 };
    static const struct {
        const char *frame;
        TaskState state;
        Answer iowait;
    } signs[] = {
        {"[runnable]", TASK_RUNNABLE},
        {"[preempted]", TASK_PREEMPTED},
        {"[sleep]", TASK_SLEEPING},
        {"[waiting since before the trace]", TASK_WAITING},
        {"[blocked]", TASK_BLOCKED},
        {"[iowait]", TASK_BLOCKED, ANSWER_YES},
        {"io_schedule", TASK_BLOCKED, ANSWER_YES},
        {"io_schedule_timeout", TASK_BLOCKED, ANSWER_YES},
        {"preempt_schedule_common", TASK_PREEMPTED},
        {"preempt_schedule_irq", TASK_PREEMPTED},
        {"schedule", TASK_WAITING},
    };
    for (size_t sign = 0; sign < G_N_ELEMENTS(signs); sign++) {
        for (guint i = frames->len - MIN(frames->len, REACH); i < frames->len; i++) {
            if (strcmp(g_array_index(frames, Frame, i).function, signs[sign].frame) == 0) {
                sum->state = signs[sign].state;
                if (strcmp(signs[sign].frame, "schedule") == 0 && is_called_on_return(frames, i))
                    sum->state = TASK_PREEMPTED;
                sum->iowait = signs[sign].iowait;
                sum->stated = signs[sign].frame[0] == '[';
                return;
            }
        }
    }
}

/* The tids are made up, from the top of their range so as to be taken for no real one. */
static int32_t tid_of(SummedStacks *stacks, const char *name)
{
    int32_t tid = GPOINTER_TO_INT(g_hash_table_lookup(stacks->tids, name));
    if (!tid) {
        tid = MAX(MAX_TID - 1 - (int32_t)g_hash_table_size(stacks->tids), 1);
        g_hash_table_insert(stacks->tids, (char *)name, GINT_TO_POINTER(tid));
        Event info = {.kind = EVENT_THREAD_INFO,
                      .tid = tid,
                      .tgid = stacks->pid,
                      .cpu = NO_CPU,
                      .info = {.name = name, .current = true}};
        stacks->sink.take(stacks->sink.data, &info, 1);
    }
    return tid;
}

void add_stack(SummedStacks *stacks, double weight)
{
    GArray *frames = stacks->frames;
    double scaled = MIN(weight * (double)MAX(stacks->unit_ns, 1), (double)MAX_TIME);
    Sum sum = {.weight = llround(scaled)};
    stacks->rounded |= !stacks->unit_ns && scaled != (double)sum.weight;
    stacks->count++;
    if (frames->len && sum.weight > 0) {
        sum.tid = tid_of(stacks, g_array_index(frames, Frame, 0).function);
        for (guint i = 1; i < frames->len; i++)
            sum.stack =
                stack_push(stacks->trace->stacks, sum.stack, &g_array_index(frames, Frame, i));
        find_state(frames, &sum);
        g_array_append_val(stacks->sums, sum);
    }
    g_array_set_size(frames, 0);
    stacks->pid = 0;
}

/* Samples of a CPU fall in the scheduler now and then, so its frames mean a wait only in a file
 * where they have most of the weight. */
static bool is_of_waits(const GArray *sums)
{
    double balance = 0;
    for (guint i = 0; i < sums->len; i++) {
        const Sum *sum = &g_array_index(sums, Sum, i);
        balance += (double)(sum->state == TASK_STATE_UNKNOWN ? -sum->weight : sum->weight);
    }
    return balance > 0;
}

static void deliver(const SummedStacks *stacks, const char *unit)
{
    Trace *trace = stacks->trace;
    bool waits = is_of_waits(stacks->sums);
    for (guint i = 0; i < stacks->sums->len; i++) {
        const Sum *sum = &g_array_index(stacks->sums, Sum, i);
        Event event = {.tid = sum->tid, .stack = sum->stack, .cpu = NO_CPU};
        if (stacks->all_waits || (sum->state != TASK_STATE_UNKNOWN && (waits || sum->stated))) {
            event.kind = EVENT_WAIT_TOTAL;
            event.wait_total.ns = sum->weight;
            event.wait_total.state = sum->state ? sum->state : TASK_WAITING;
            event.wait_total.iowait = sum->iowait;
        } else {
            event.kind = EVENT_SAMPLE;
            event.sample.period = sum->weight;
            event.sample.source = trace_sample_source(
                trace, (SampleSource){intern_string(unit), .period_is_ns = true});
            event.sample.inexact = true;
        }
        stacks->sink.take(stacks->sink.data, &event, 1);
    }
}

static bool is_any_line(G_GNUC_UNUSED Text line)
{
    return true;
}

static bool take_lines(SummedStacks *stacks, Input *input, TakeLine *take_line, void *parser,
                       GError **error)
{
    Trace *trace = stacks->trace;
    g_autoptr(GByteArray) carried = g_byte_array_new();
    g_auto(Lines) lines = {0};
    Chunker chunker = {text_source_of(input), is_any_line, NULL, carried};
    uint64_t number = 0;
    uint64_t first_malformed = 0;
    while (!chunker.ended) {
        if (!chunker_next(&chunker, &lines, error))
            return false;
        for (lines_index(&lines, newline_scanner()); lines_left(&lines);) {
            number++;
            if (text_length(lines_raw(&lines, lines.next)) > MAX_LINE_LENGTH)
                return fail(error, "line %" PRIu64 " is longer than the limit of %d MiB", number,
                            MAX_LINE_LENGTH >> 20);
            /* Before the first stack it is a prompt or a title. */
            if (!take_line(stacks, parser, lines_take(&lines)) && stacks->count &&
                trace->quality.malformed++ == 0)
                first_malformed = number;
        }
    }
    uint64_t malformed = trace->quality.malformed;
    if (malformed)
        trace_warn(trace, "skipped %" PRIu64 " malformed line%s line %" PRIu64, malformed,
                   malformed == 1 ? ", at" : "s, the first at", first_malformed);
    return true;
}

bool read_summed_stacks(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                        TakeLine *take_line, void *parser, const char *unit, GError **error)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(Frame));
    g_autoptr(GArray) sums = g_array_new(false, false, sizeof(Sum));
    SummedStacks stacks = {trace, sink, options->unit_ns, tids, frames, sums};
    trace->untimed = trace->summed = true;
    trace->weight_unit = options->unit_ns ? NULL : intern_string(unit);
    if (!check_line_ends(input, error) || !take_lines(&stacks, input, take_line, parser, error))
        return false;
    if (stacks.rounded)
        trace_warn(
            trace,
            "its weights have fractions, which are rounded: if they are times, say so with --unit");
    trace_count_events(trace, intern_string("stack"), stacks.count);
    deliver(&stacks, unit);
    return true;
}
