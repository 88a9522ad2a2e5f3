#include "formats/trace_dat/options.h"

#include "base/intern.h"
#include "base/units.h"
#include "event/vm_facts.h"

static char *text_of(Cursor cursor)
{
    return cursor_left(&cursor) ? g_strndup((const char *)cursor.at, cursor_left(&cursor))
                                : g_strdup("");
}

static uint64_t number_in_text(Cursor cursor)
{
    g_autofree char *text = text_of(cursor);
    return g_ascii_strtoull(text, NULL, 0); /* a minus sign wraps, and adding unwraps it */
}

const char *selected_clock(Cursor trace_clock, const char *otherwise)
{
    g_autofree char *text = text_of(trace_clock);
    const char *open = strchr(text, '[');
    return open ? intern(open + 1, strcspn(open + 1, "]")) : otherwise;
}

/* "Linux HOST RELEASE MACHINE" */
static void read_uname(Trace *trace, Cursor option)
{
    g_autofree char *text = text_of(option);
    g_auto(GStrv) words = g_strsplit(text, " ", 4);
    if (g_strv_length(words) < 3)
        return;
    trace->host = intern_string(words[1]);
    trace->kernel = intern_string(words[2]);
}

/* `record --proc-map` writes "PID COUNT NAME", then COUNT lines of "START END PATH", in hex. It
 * joins the mappings of a file, so each starts at the file's beginning. */
static void read_process_maps(Symbols *symbols, Cursor option)
{
    g_autofree char *text = text_of(option);
    uint64_t pid = 0;
    uint64_t mappings_left = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t first = g_ascii_strtoull(line, &line, 16);
        uint64_t second = g_ascii_strtoull(line, &line, 16);
        if (mappings_left == 0) {
            pid = first;
            mappings_left = second;
            continue;
        }
        mappings_left--;
        if (pid < MAX_TID && second > first)
            symbols_map(
                symbols, (int32_t)pid,
                &(Mapping){.start = first, .size = second - first, .path = g_strchug(line)});
    }
}

/* With the option nooverwrite a full buffer turns new events away, and no page marks where. */
static void read_cpu_stats(Trace *trace, Cursor option)
{
    g_autofree char *text = text_of(option);
    const char *label = "dropped events: ";
    const char *line = strstr(text, label);
    uint64_t dropped = line ? g_ascii_strtoull(line + strlen(label), NULL, 10) : 0;
    if (!dropped)
        return;
    trace->quality.gaps++;
    trace->quality.lost_events += MIN(dropped, UINT32_MAX);
    trace_warn(trace, "a full buffer dropped events at unknown times, so any wait may hide a run");
}

static const char *take_trace_id(Cursor *option)
{
    return intern_printf(TRACE_ID_FORMAT, cursor_u64(option));
}

/* The guest's name and trace id, then each of its CPUs in order with the host's tid for it. */
static void read_guest(Trace *trace, Cursor option)
{
    g_autofree char *name = text_of(option);
    cursor_slice(&option, strlen(name) + 1);
    const char *fact = intern_printf(FACT_GUEST_VCPUS, take_trace_id(&option));
    g_autoptr(GString) tids = g_string_new(NULL);
    uint32_t cpus = cursor_u32(&option);
    for (uint32_t cpu = 0; cpu < MIN(cpus, MAX_CPUS) && !option.overrun; cpu++) {
        cursor_u32(&option);
        g_string_append_printf(tids, "%s%u", cpu ? " " : "", cursor_u32(&option));
    }
    trace_set_fact(trace, fact, tids->str);
}

/* Forks of trace-cmd gave this option's number to text of their own. */
static void read_cpu_count(Trace *trace, Cursor option)
{
    uint32_t count = cursor_u32(&option);
    if (!option.overrun && !cursor_left(&option) && count <= MAX_CPUS)
        trace->cpus = count;
}

void apply_option(Container *container, OptionId id, Cursor option)
{
    Trace *trace = container->tracepoints->trace;
    Clock *clock = &container->clock;
    switch (id) {
    case OPTION_DATE:
        clock->offset += number_in_text(option) * MICROSECOND;
        trace->has_wall_clock = true;
        break;
    case OPTION_OFFSET:
        clock->offset += number_in_text(option);
        break;
    case OPTION_TSC2NSEC:
        clock->multiplier = cursor_u32(&option);
        clock->shift = cursor_u32(&option);
        break;
    case OPTION_TIME_SHIFT:
        clock_read_corrections(clock, option);
        trace_set_fact(trace, FACT_HOST_TRACE_ID, take_trace_id(&option));
        break;
    case OPTION_TRACE_ID:
        trace_set_fact(trace, FACT_TRACE_ID, take_trace_id(&option));
        break;
    case OPTION_GUEST:
        read_guest(trace, option);
        break;
    case OPTION_TRACE_CLOCK:
        container->clock_name = selected_clock(option, container->clock_name);
        break;
    case OPTION_CPU_STATS:
        read_cpu_stats(trace, option);
        break;
    case OPTION_UNAME:
        read_uname(trace, option);
        break;
    case OPTION_CPU_COUNT:
        read_cpu_count(trace, option);
        break;
    case OPTION_PROCESS_MAPS:
        read_process_maps(container->tracepoints->symbols, option);
        break;
    default:
        break;
    }
}

void read_command_lines(Container *container, Cursor *cursor)
{
    g_autofree char *text = text_of(cursor_slice(cursor, cursor_u64(cursor)));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *name;
        uint64_t tid = g_ascii_strtoull(line, &name, 10);
        if (tid == 0 || tid >= MAX_TID || *name++ != ' ' || strcmp(name, "<...>") == 0)
            continue;
        Event hint = {.kind = EVENT_THREAD_INFO, .tid = (int32_t)tid, .cpu = NO_CPU};
        hint.info.name = intern_string(name);
        g_array_append_val(container->hints, hint);
    }
}
