#include "export/interval_csv.h"

#include "present/csv.h"
#include "query/main_cause.h"

/* New columns go last: ClickHouse reads them by position. */
#define HEADER                                                                                     \
    "host,wall_start_ns,start_ns,pid,tid,name,is_vcpu,state,duration_ns,cpu,cause_kind,cause_"     \
    "name"
#define ROOT_CAUSE_HEADER                                                                          \
    ",root_cause_kind,root_cause_name,root_cause_ns,resource_kind,resource_name,function"

enum { CHUNK_SIZE = 1 << 18, MAX_DIGITS = 20, RECENT_FIELDS = 1021 };

typedef struct {
    const char *text, *field;
    size_t length;
} Field;

typedef struct {
    FILE *out;
    const Session *session;
    const Trace *trace;
    int64_t trace_start;
    GString *chunk;
    CodeFinder *codes;           /* NULL without root causes */
    Field recent[RECENT_FIELDS]; /* by the text's address: escaping costs more than a whole row */
} Sheet;

static void put_text(Sheet *sheet, const char *text)
{
    Field *field = &sheet->recent[(uintptr_t)text % RECENT_FIELDS];
    if (field->text != text || !field->field) {
        const char *escaped = csv_field(text);
        *field = (Field){text, escaped, strlen(escaped)};
    }
    g_string_append_len(sheet->chunk, field->field, (gssize)field->length);
    g_string_append_c(sheet->chunk, ',');
}

/* Empty if negative. printf() would take most of the export's time. */
static void put_number(Sheet *sheet, int64_t number)
{
    char digits[MAX_DIGITS + 1];
    char *first = &digits[MAX_DIGITS];
    *first = ',';
    for (bool more = number >= 0; more; more = (number /= 10) != 0)
        *--first = (char)('0' + number % 10);
    g_string_append_len(sheet->chunk, first, digits + sizeof digits - first);
}

static int64_t wall_clock_time(const Trace *trace, int64_t time)
{
    int64_t wall;
    bool known =
        trace->has_wall_clock && !__builtin_add_overflow(time, trace->wall_clock_offset, &wall);
    return known ? wall : -1;
}

static void put_direct_cause(Sheet *sheet, const Interval *interval, uint32_t index)
{
    MainCause direct = main_cause(sheet->session->graph, interval->thread, index, DIRECT_CAUSE);
    ThreadId other = direct.cause.kind == CAUSE_RUNQUEUE ? direct.cause.thread : direct.waker;
    put_text(sheet, direct.waker == NO_THREAD ? cause_kind_name(direct.cause.kind) : "thread");
    put_text(sheet, other == NO_THREAD ? direct.cause.name
                                       : thread_name_at(model_thread(sheet->session->model, other),
                                                        interval->end));
}

/* The resource and the function are the row's own: what this thread waited on, and where. */
static void put_root_cause(Sheet *sheet, const Interval *interval, uint32_t index)
{
    const WaitGraph *graph = sheet->session->graph;
    MainCause root = main_cause(graph, interval->thread, index, ROOT_CAUSE);
    Resource resource = graph_resource(graph, interval->site);
    put_text(sheet, cause_kind_name(root.cause.kind));
    put_text(sheet, root.cause.name);
    put_number(sheet, root.ns);
    put_text(sheet, resource.name ? resource_kind_name(resource.kind) : NULL);
    put_text(sheet, resource.name);
    put_text(sheet, code_of(sheet->codes, interval->stack).function);
}

static void put_row(Sheet *sheet, const Thread *thread, bool is_vcpu, const Interval *interval,
                    uint32_t index)
{
    bool has_cpu = interval->cpu != NO_CPU &&
                   (interval->state == STATE_RUNNING || state_wants_cpu(interval->state));
    put_text(sheet, sheet->trace->host);
    put_number(sheet, wall_clock_time(sheet->trace, interval->start));
    put_number(sheet, interval->start - sheet->trace_start);
    put_number(sheet, thread->pid);
    put_number(sheet, thread->tid);
    put_text(sheet, thread_name_at(thread, interval->end));
    put_number(sheet, is_vcpu);
    put_text(sheet, state_name(interval->state));
    put_number(sheet, interval->end - interval->start);
    put_number(sheet, has_cpu ? interval->cpu : -1);
    put_direct_cause(sheet, interval, index);
    if (sheet->codes)
        put_root_cause(sheet, interval, index);
    sheet->chunk->str[sheet->chunk->len - 1] = '\n'; /* in place of the last comma */
}

static bool flush(Sheet *sheet)
{
    size_t size = sheet->chunk->len;
    bool written = fwrite(sheet->chunk->str, 1, size, sheet->out) == size;
    g_string_truncate(sheet->chunk, 0);
    return written;
}

static bool put_thread(Sheet *sheet, const Thread *thread, bool is_vcpu)
{
    const History *history = sheet->session->history;
    for (uint32_t i = 0; i < history_count(history, thread->id); i++) {
        Interval interval = graph_interval(sheet->session->graph, thread->id, i);
        if (interval.end > interval.start)
            put_row(sheet, thread, is_vcpu, &interval, i);
        if (sheet->chunk->len >= CHUNK_SIZE && !flush(sheet))
            return false;
    }
    return true;
}

void write_interval_csv(FILE *out, const Session *session, bool root_causes)
{
    const Model *model = session->model;
    g_autoptr(GString) chunk =
        g_string_new(root_causes ? HEADER ROOT_CAUSE_HEADER "\n" : HEADER "\n");
    g_autoptr(CodeFinder) codes = root_causes ? code_finder_new(model_trace(model)->stacks) : NULL;
    g_autofree Sheet *sheet = g_new(Sheet, 1);
    *sheet = (Sheet){out, session, model_trace(model), model_trace_span(model).start, chunk, codes};
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        if (!put_thread(sheet, model_thread(model, id), vm_finder_vm_of(session->vm_finder, id)))
            return;
    }
    flush(sheet);
}
