/* What bcc's tools and bpftrace print of stacks, innermost frame first:
 *
 *     @name[                        schedule
 *         schedule+1                do_nanosleep
 *         do_nanosleep+9            --
 *     ,                             nap
 *         nap+4                     -                app (10)
 *     , app]: 500                       500
 */
#include "formats/summed/stacks.h"

enum { MAX_PARTS = 8, MAX_KEY_LINES = 8192 };

/* A record has several stacks, such as the kernel's and the user's, and words that say whose. */
typedef struct {
    GPtrArray *frames; /* interned names, in the order of the text */
    guint part_starts[MAX_PARTS];
    guint parts;
    GString *owner;
    const char *map;    /* bpftrace: the first that has a stack */
    const char *in_map; /* the one whose key is being read, or NULL */
    bool named;         /* bcc: the line with the name has come */
} Record;

static bool is_indented(Text line)
{
    return starts_with(line, " ") || starts_with(line, "\t");
}

/* Without "#0 0xffff1 " or "7f1 " before it, "+9 (libc.so)" after it, or Python's b'' around it. */
static Text function_in(Text line)
{
    Text rest = line = text_trim(line);
    Text after;
    uint64_t number;
    if (take(&rest, "#") && take_decimal(&rest, &number) && take_blanks(&rest))
        line = rest;
    rest = line;
    if (take_hex(&rest, &number) && rest.at - line.at >= 6 && take_blanks(&rest))
        line = rest;
    rest = line;
    if (take(&rest, "b'") && take_last(&rest, "'"))
        line = rest;
    rest = line;
    if (take_last_through(&rest, "+", &after) && take_integer(&after, (int64_t *)&number) &&
        !text_empty(rest) &&
        (text_empty(after) || starts_with(after, " (") || starts_with(after, " [")))
        line = rest;
    return line;
}

static void end_part(Record *record)
{
    if (record->parts < MAX_PARTS - 1 && record->part_starts[record->parts] < record->frames->len)
        record->part_starts[++record->parts] = record->frames->len;
}

static void start_record(Record *record)
{
    g_ptr_array_set_size(record->frames, 0);
    g_string_truncate(record->owner, 0);
    record->parts = 0;
    record->named = false;
}

/* One past the last frame of [start, end) by which the kernel is entered; `start` if there is none.
 */
static guint end_of_kernel(const Record *record, guint start, guint end)
{
    static const char *const entries[] = {"entry_SYSCALL",
                                          "entry_SYSENTER",
                                          "ret_from_fork",
                                          "asm_exc_",
                                          "asm_sysvec_",
                                          "asm_common_interrupt",
                                          "el0t_64_",
                                          "el0_sync",
                                          "secondary_startup",
                                          "common_startup_64",
                                          "__secondary_switched"};
    for (; end > start; end--) {
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
            if (g_str_has_prefix(record->frames->pdata[end - 1], entries[i]))
                return end;
        }
    }
    return start;
}

static void add_named_frame(SummedStacks *stacks, const char *name, bool kernel)
{
    add_frame(stacks, (Text){name, name + strlen(name)}, kernel);
}

/* The kernel's stack goes on top, whichever was printed first. */
static void end_record(SummedStacks *stacks, Record *record, double weight)
{
    end_part(record);
    if (record->owner->len)
        add_named_frame(stacks, record->owner->str, false);
    for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
        for (guint part = record->parts; part-- > 0;) {
            guint start = record->part_starts[part];
            guint boundary = end_of_kernel(record, start, record->part_starts[part + 1]);
            for (guint i = in_kernel ? boundary : record->part_starts[part + 1];
                 i-- > (in_kernel ? start : boundary);)
                add_named_frame(stacks, record->frames->pdata[i], in_kernel);
        }
    }
    add_stack(stacks, weight);
    start_record(record);
}

static void add_line_as_frame(Record *record, Text line)
{
    if (record->frames->len < MAX_KEY_LINES)
        g_ptr_array_add(record->frames, (char *)text_intern(function_in(line)));
}

/* "-                app (10)" */
static bool parse_bcc_owner(Text line, Text *name, int32_t *pid)
{
    *name = text_trim(line);
    if (!is_indented(line) || !take(name, "- ") || !take_last(name, ")") ||
        !take_last_tid(name, pid) || !take_last(name, " ("))
        return false;
    *name = function_in(*name);
    return true;
}

static bool take_bcc_line(SummedStacks *stacks, void *parser, Text line)
{
    Record *record = parser;
    Text name;
    double weight;
    if (record->named && parse_weight(text_trim(line), &weight)) {
        end_record(stacks, record, weight);
        return true;
    }
    stacks->all_waits |= !stacks->count && find_text(line, "Tracing off-CPU time");
    /* A copy from a terminal has libbpf-tools' complaint in the middle of a stack. */
    if ((text_empty(line) && record->named) || text_is(line, "failed to get syms"))
        return true;
    if (record->named || !(text_empty(line) || is_indented(line))) {
        bool whole = !record->named && record->frames->len == 0;
        start_record(record);
        return whole && (starts_with(line, "WARNING:") || starts_with(line, "^C") ||
                         starts_with(line, "Detaching"));
    }
    if (parse_bcc_owner(line, &name, &stacks->pid)) {
        g_string_append_len(record->owner, name.at, (gssize)text_length(name));
        record->named = true;
    } else if (!text_empty(line) && !text_is(text_trim(line), "--")) {
        add_line_as_frame(record, line);
    }
    return true;
}

static bool is_bcc(const uint8_t *head, size_t size)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    for (bool named = false; lines_left(&lines);) {
        Text line = lines_take(&lines);
        Text name;
        int32_t pid;
        double weight;
        if (named && parse_weight(text_trim(line), &weight))
            return true;
        named = parse_bcc_owner(line, &name, &pid) || (named && text_empty(line));
    }
    return false;
}

/* Takes "@name[", and gives the name. */
static bool take_map(Text *line, Text *name)
{
    *name = (Text){line->at, find_byte(*line, '[')};
    if (!starts_with(*line, "@") || name->end == line->end || find_byte(*name, ' ') < name->end)
        return false;
    line->at = name->end + 1;
    return true;
}

/* Takes "]: 500". */
static bool take_map_value(Text *line, double *weight)
{
    Text rest = *line;
    Text value;
    if (!take_last_through(&rest, "]: ", &value) || !parse_weight(value, weight))
        return false;
    *line = rest;
    return true;
}

static void add_owner_words(Record *record, Text keys)
{
    for (end_part(record); !text_empty(keys); take(&keys, ",")) {
        Text key = {keys.at, find_byte(keys, ',')};
        keys.at = key.end;
        key = text_trim(key);
        if (!text_empty(key) && record->owner->len < MAX_KEY_LINES)
            g_string_append_printf(record->owner, "%s%.*s", record->owner->len ? " " : "",
                                   (int)text_length(key), key.at);
    }
}

/* A script prints anything else that it likes, so no line outside a key is malformed. */
static bool take_bpftrace_line(SummedStacks *stacks, void *parser, Text line)
{
    Record *record = parser;
    Text map;
    double weight;
    bool opens = take_map(&line, &map);
    bool whole = !opens || !record->in_map;
    if (opens) {
        start_record(record);
        record->in_map = text_intern(map);
    }
    if (!record->in_map)
        return true;
    bool valued = take_map_value(&line, &weight);
    bool closes = valued || take_last(&line, "]:") || find_text(line, "]: ");
    if (!opens && !closes && is_indented(line))
        add_line_as_frame(record, line);
    else if (!text_empty(line))
        add_owner_words(record, line);
    if (valued && record->frames->len && !record->map)
        record->map = record->in_map;
    if (valued && record->in_map == record->map)
        end_record(stacks, record, weight);
    else if (valued && record->frames->len)
        trace_warn(stacks->trace, "only the map %s is used, and not %s", record->map,
                   record->in_map);
    if (closes) {
        record->in_map = NULL;
        start_record(record);
    }
    return whole;
}

static bool is_bpftrace(const uint8_t *head, size_t size)
{
    g_auto(Lines) lines = lines_of_head(head, size);
    bool in_key = false;
    for (bool has_frame = false; lines_left(&lines);) {
        Text line = lines_take(&lines);
        Text map;
        double weight;
        if (take_map(&line, &map)) {
            in_key = true;
            has_frame = false;
        } else if (has_frame && take_map_value(&line, &weight)) {
            return true;
        } else {
            has_frame |= in_key && is_indented(line);
        }
    }
    return false;
}

static bool read_records(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                         TakeLine *take_line, const char *unit, GError **error)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GString) owner = g_string_new(NULL);
    Record record = {frames, .owner = owner};
    if (!read_summed_stacks(input, options, trace, sink, take_line, &record, unit, error))
        return false;
    if (frames->len || record.named) {
        trace->quality.truncated = true;
        trace_warn(trace, "it is cut off in the middle of its last stack; using those before it");
    }
    return true;
}

static bool read_bcc(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                     GError **error)
{
    size_t size;
    const uint8_t *head = input_head(input, &size);
    const char *unit = memmem(head, size, "time (us)", strlen("time (us)"))   ? "microseconds"
                       : memmem(head, size, "Sampling ", strlen("Sampling ")) ? "samples"
                                                                              : "units";
    return read_records(input, options, trace, sink, take_bcc_line, unit, error);
}

static bool read_bpftrace(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                          GError **error)
{
    return read_records(input, options, trace, sink, take_bpftrace_line, "units", error);
}

const Format bcc_format = {"bcc", is_bcc, read_bcc};
const Format bpftrace_format = {"bpftrace", is_bpftrace, read_bpftrace};
