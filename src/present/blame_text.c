#include "present/blame_text.h"

#include "base/units.h"
#include "present/finding_words.h"
#include "present/legend.h"
#include "present/report_layout.h"

enum { CAUSE_COLUMNS = 6, MINOR_PART = 10 };
enum { MAX_CAUSES = 10, MAX_PARTS = 3, MAX_WAITS = 4, MAX_LINKS = 5, NOTABLE_PERCENT = 4 };

static char *describe_chain(const BlamedCause *cause)
{
    const GPtrArray *chain = cause->chain;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < chain->len; i++) {
        bool skip = chain->len > MAX_LINKS && i == 1;
        g_string_append_printf(text, "%s%s", i ? " > " : "",
                               skip ? "..." : (char *)chain->pdata[i]);
        if (skip)
            i = chain->len - (MAX_LINKS - 1);
    }
    if (cause->function)
        g_string_append_printf(text, ", in %s", code_in_words((Code){cause->function}));
    return g_string_free(text, false);
}

static void add_clause(GString *text, const char *joint, const char *clause)
{
    if (clause)
        g_string_append_printf(text, "%s%s%s", text->len ? ", " : "", joint, clause);
}

static void add_occurrences(GString *text, Occurrences times)
{
    if (times.count > 1)
        g_string_append_printf(text, "%s%s times %s", text->len ? ", " : "",
                               format_count(times.count).text, format_duration(times.p50_ns).text);
}

/* Empty if the part says no more than its cause does. */
static char *describe_part(const Blame *blame, const BlamedCause *cause, const BlamePart *part)
{
    const Model *model = graph_model(blame->graph);
    const Thread *thread = part->thread == NO_THREAD ? NULL : model_thread(model, part->thread);
    GString *text = g_string_new(NULL);
    bool has_other_process = false;
    for (guint i = 0; thread && i < cause->parts->len && !has_other_process; i++) {
        const BlamePart *other = cause->parts->pdata[i];
        has_other_process = other->thread != NO_THREAD && other->ns > part->ns / MINOR_PART &&
                            model_thread(model, other->thread)->pid != thread->pid;
    }
    if (has_other_process && thread->pid != NO_TID)
        g_string_printf(text, "%s (%d)", command_in_words(thread), thread->pid);
    add_clause(text, "", site_in_words(blame->graph, part->site));
    add_clause(text, "in ", code_in_words(part->code));
    if (text->len && part->kernel_ns > part->ns / 2)
        add_clause(text, "", "in the kernel");
    if (text->len && cause->kind != CAUSE_CPU && cause->kind != CAUSE_RUNQUEUE)
        add_occurrences(text, part->times);
    return g_string_free(text, false);
}

static void add_parts(Table *table, const Blame *blame, const BlamedCause *cause)
{
    for (guint i = 0; i < MIN(cause->parts->len, MAX_PARTS); i++) {
        const BlamePart *part = cause->parts->pdata[i];
        if (percent_of(part->ns, blame->elapsed) < NOTABLE_PERCENT)
            return;
        g_autofree char *text = describe_part(blame, cause, part);
        if (!*text)
            continue;
        for (int column = 1; column < CAUSE_COLUMNS; column++)
            table_cell(table, STYLE_PLAIN, "%s", "");
        table_cell(table, STYLE_PLAIN, "  %s: %s", format_duration(part->ns).text, text);
    }
}

void write_causes(FILE *out, const Blame *blame)
{
    g_autoptr(Table) table = table_new("rrllll");
    int64_t rest = blame->elapsed;
    guint shown = 0;
    for (; shown < MIN(blame->causes->len, MAX_CAUSES); shown++) {
        const BlamedCause *cause = blame->causes->pdata[shown];
        if (shown && percent_of(cause->ns, blame->elapsed) < SMALLEST_SHOWN_PERCENT)
            break;
        g_autofree char *chain = describe_chain(cause);
        Style style = legend[cause->kind].style;
        add_share(table, style, cause->ns, blame->elapsed);
        table_cell(table, style, "%s", cause_kind_name(cause->kind));
        table_cell(table, STYLE_BOLD, "%s", cause->name);
        table_cell(table, STYLE_DIM, "%s", chain);
        add_parts(table, blame, cause);
        rest -= cause->ns;
    }
    if (shown < blame->causes->len) {
        add_share(table, STYLE_DIM, rest, blame->elapsed);
        table_cell(table, STYLE_DIM, "other");
        table_cell(table, STYLE_DIM, "%u smaller", blame->causes->len - shown);
        table_cell(table, STYLE_DIM, "%s", "");
    }
    table_print(table, out, 2);
}

static char *describe_wait(const Blame *blame, const BlamedWait *wait)
{
    const Model *model = graph_model(blame->graph);
    const Thread *holder = model_thread(model, wait->holder);
    bool is_lock = graph_site(blame->graph, wait->site).kind == WAIT_LOCK;
    GString *text = g_string_new(site_in_words(blame->graph, wait->site));
    add_occurrences(text, wait->times);
    add_clause(text, "in ", code_in_words(wait->code));
    if (wait->waiters > 1)
        g_string_append_printf(text, ", %u waiters", wait->waiters);
    g_string_append_printf(text, "; %s by %s (%d)", is_lock ? "held" : "ended", holder->name,
                           holder->tid);
    add_clause(text, "in ", is_lock ? code_in_words(wait->holder_code) : NULL);
    return g_string_free(text, false);
}

void write_waits(FILE *out, const Blame *blame)
{
    g_autoptr(Table) table = table_new("rrll");
    guint shown = 0;
    for (guint i = 0; i < blame->waits->len && shown < MAX_WAITS; i++) {
        const BlamedWait *wait = blame->waits->pdata[i];
        WaitKind kind = graph_site(blame->graph, wait->site).kind;
        if (percent_of(wait->ns, blame->elapsed) < NOTABLE_PERCENT || kind == WAIT_CHILD ||
            kind == WAIT_CONDITION || !site_in_words(blame->graph, wait->site))
            continue;
        g_autofree char *text = describe_wait(blame, wait);
        add_share(table, STYLE_DIM, wait->ns, blame->elapsed);
        table_cell(table, STYLE_PLAIN, "%s", text);
        shown++;
    }
    if (!shown)
        return;
    write_heading(out, "Waited for on the way");
    table_print(table, out, 2);
}
