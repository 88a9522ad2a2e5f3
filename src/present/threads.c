#include "present/threads.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/csv.h"
#include "present/json.h"
#include "present/table.h"

#include <inttypes.h>

static bool iowait_is_known(const Model *model, const Thread *thread)
{
    return model_capabilities(model).iowait || thread->ns[STATE_BLOCKED] == 0;
}

static void duration_cell(Table *table, Style style, int64_t ns)
{
    table_cell(table, ns ? style : STYLE_DIM, "%s", ns ? format_duration(ns).text : "-");
}

static void add_row(Table *table, const Model *model, const ThreadRow *row)
{
    static const Style styles[STATE_COUNT] = {STYLE_BLUE, STYLE_YELLOW, STYLE_YELLOW,
                                              STYLE_DIM,  STYLE_RED,    STYLE_DIM};
    const Thread *thread = row->thread;
    table_cell(table, STYLE_PLAIN, "%d", thread->tid);
    table_cell(table, STYLE_BOLD, "%s", thread->name);
    for (State state = 0; state <= STATE_BLOCKED; state++)
        duration_cell(table, styles[state], thread->ns[state]);
    if (iowait_is_known(model, thread))
        duration_cell(table, STYLE_RED, thread->iowait_ns);
    else
        table_cell(table, STYLE_DIM, "?");
    duration_cell(table, styles[STATE_UNKNOWN], thread->ns[STATE_UNKNOWN]);
    table_cell(table, STYLE_PLAIN, "%" PRIu64, thread->switch_ins);
    duration_cell(table, STYLE_PLAIN, row->latency_p50);
    duration_cell(table, STYLE_PLAIN, row->latency_p99);
    duration_cell(table, STYLE_PLAIN, row->latency_max);
}

void write_threads_text(FILE *out, const Model *model, const GArray *rows)
{
    static const char *const headings[] = {"TID",     "NAME",    "RUNNING", "RUNNABLE", "PREEMPTED",
                                           "SLEEP",   "BLOCKED", "(I/O)",   "UNKNOWN",  "RUNS",
                                           "LAT P50", "LAT P99", "LAT MAX"};
    g_autoptr(Table) table = table_new("rlrrrrrrrrrrr");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_BOLD, "%s", headings[i]);
    guint glimpsed = 0;
    for (guint i = 0; i < rows->len; i++) {
        const ThreadRow *row = &g_array_index(rows, ThreadRow, i);
        const Thread *thread = row->thread;
        if (model_trace(model)->scoped && thread->ns[STATE_UNKNOWN] == thread->end - thread->start)
            glimpsed++;
        else
            add_row(table, model, row);
    }
    table_print(table, out, 0);
    Span span = model_span(model);
    fprintf(out, "\n%u thread%s over %s. LAT is the time from a wake-up to running.\n", rows->len,
            rows->len == 1 ? "" : "s", format_duration(span.end - span.start).text);
    if (glimpsed)
        fprintf(out,
                "%u of them were only glimpsed, as they were not the ones recorded, and are not "
                "listed.\n",
                glimpsed);
}

static json_t *names_json(const Thread *thread)
{
    json_t *names = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < thread->names->len; i++) {
        const char *name = g_array_index(thread->names, Naming, i).name;
        if (g_hash_table_add(seen, (char *)name))
            json_array_append_new(names, json_text(name));
    }
    return names;
}

/* JSON and CSV have the same fields, but for `names`. */
static json_t *row_json(const Model *model, const ThreadRow *row)
{
    const Thread *thread = row->thread;
    json_t *object =
        json_pack("{si so so so sI sI}", "tid", thread->tid, "pid",
                  json_integer_or_null(thread->pid != NO_TID, thread->pid), "name",
                  json_text(thread->names->len ? thread->name : NULL), "names", names_json(thread),
                  "start_ns", (json_int_t)thread->start, "end_ns", (json_int_t)thread->end);
    for (State state = 0; state < STATE_COUNT; state++)
        json_object_set_new(object, intern_printf("%s_ns", state_name(state)),
                            json_integer(thread->ns[state]));
    json_object_update_new(
        object, json_pack("{so sI so so so so}", "iowait_ns",
                          json_integer_or_null(iowait_is_known(model, thread), thread->iowait_ns),
                          "switch_ins", (json_int_t)thread->switch_ins, "latency_p50_ns",
                          json_integer_or_null(row->wakeups, row->latency_p50), "latency_p99_ns",
                          json_integer_or_null(row->wakeups, row->latency_p99), "latency_max_ns",
                          json_integer_or_null(row->wakeups, row->latency_max), "cgroup",
                          json_text(thread->cgroup)));
    return object;
}

void write_threads_json(FILE *out, const Model *model, const GArray *rows)
{
    json_t *threads = json_array();
    for (guint i = 0; i < rows->len; i++)
        json_array_append_new(threads, row_json(model, &g_array_index(rows, ThreadRow, i)));
    json_t *document = json_document();
    json_object_set_new(document, "quality", json_quality(model_trace(model)));
    json_object_set_new(document, "threads", threads);
    json_print(out, document);
}

static void write_csv_line(FILE *out, const Model *model, const ThreadRow *row, bool heading)
{
    json_t *fields = row_json(model, row);
    json_object_del(fields, "names");
    const char *separator = "";
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at)) {
        const json_t *value = json_object_iter_value(at);
        fputs(separator, out);
        if (heading)
            fputs(json_object_iter_key(at), out);
        else if (json_is_integer(value))
            fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else
            fputs(csv_field(json_string_value(value)), out);
        separator = ",";
    }
    fputc('\n', out);
    json_decref(fields);
}

void write_threads_csv(FILE *out, const Model *model, const GArray *rows)
{
    g_autoptr(GArray) no_names = g_array_new(false, false, sizeof(Naming));
    write_csv_line(out, model, &(ThreadRow){.thread = &(Thread){.names = no_names}}, true);
    for (guint i = 0; i < rows->len; i++)
        write_csv_line(out, model, &g_array_index(rows, ThreadRow, i), false);
}
