#include "present/report_text.h"

#include "base/units.h"
#include "present/escape.h"
#include "present/table.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_CAUSES = 10, MAX_EXITS = 4, MAX_LINKS = 5, BAR_WIDTH = 20, TEXT_WIDTH = 100 };
#define SMALLEST_SHOWN_PERCENT 0.5

static void write_wrapped(FILE *out, const char *text, int indent)
{
    g_auto(GStrv) words = g_strsplit(printable(text), " ", -1);
    int column = fprintf(out, "%*s", indent, "");
    for (char **word = words; *word; word++) {
        int width = display_width(*word);
        if (word != words && column + 1 + width > TEXT_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        else if (word != words)
            column += fprintf(out, " ");
        fputs(*word, out);
        column += width;
    }
    fputc('\n', out);
}

static void write_heading(FILE *out, const char *heading)
{
    fprintf(out, "\n%s%s%s\n", style_code(out, STYLE_BOLD), heading, style_code(out, STYLE_PLAIN));
}

static void add_share(Table *table, Style style, int64_t ns, int64_t whole)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    bool unicode = g_get_charset(NULL);
    double share = percent_of(ns, whole);
    long length = lround(share / 100 * BAR_WIDTH * 8) + (unicode ? 0 : 4);
    g_autoptr(GString) bar = g_string_new(NULL);
    for (long i = 0; i < length / 8; i++)
        g_string_append(bar, unicode ? "█" : "#");
    g_string_append(bar, unicode ? eighths[length % 8] : "");
    table_cell(table, STYLE_PLAIN, "%s", format_duration(ns).text);
    table_cell(table, STYLE_PLAIN, "%.*f%%", share < 0.95, share);
    table_cell(table, style, "%s", bar->str);
}

static char *describe_chain(const Cause *cause)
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
        g_string_append_printf(text, ", in %s", cause->function);
    return g_string_free(text, false);
}

static void write_causes(FILE *out, const Diagnosis *diagnosis)
{
    static const Style styles[CAUSE_KIND_COUNT] = {
        [CAUSE_CPU] = STYLE_BLUE,    [CAUSE_RUNQUEUE] = STYLE_YELLOW, [CAUSE_DISK] = STYLE_RED,
        [CAUSE_NETWORK] = STYLE_RED, [CAUSE_TIMER] = STYLE_DIM,       [CAUSE_INTERRUPT] = STYLE_RED,
        [CAUSE_DEVICE] = STYLE_RED,  [CAUSE_UNKNOWN] = STYLE_DIM};
    g_autoptr(Table) table = table_new("rrllll");
    int64_t rest = diagnosis->elapsed;
    guint shown = 0;
    for (; shown < MIN(diagnosis->causes->len, MAX_CAUSES); shown++) {
        const Cause *cause = diagnosis->causes->pdata[shown];
        if (shown && percent_of(cause->ns, diagnosis->elapsed) < SMALLEST_SHOWN_PERCENT)
            break;
        g_autofree char *chain = describe_chain(cause);
        add_share(table, styles[cause->kind], cause->ns, diagnosis->elapsed);
        table_cell(table, styles[cause->kind], "%s", cause_kind_name(cause->kind));
        table_cell(table, STYLE_BOLD, "%s", cause->name);
        table_cell(table, STYLE_DIM, "%s", chain);
        rest -= cause->ns;
    }
    if (shown < diagnosis->causes->len) {
        add_share(table, STYLE_DIM, rest, diagnosis->elapsed);
        table_cell(table, STYLE_DIM, "other");
        table_cell(table, STYLE_DIM, "%u smaller", diagnosis->causes->len - shown);
        table_cell(table, STYLE_DIM, "%s", "");
    }
    table_print(table, out, 2);
}

static void add_running_part(Table *table, const RunningSplit *split, int64_t ns, const char *what)
{
    if (ns == 0)
        return;
    add_share(table, STYLE_BLUE, ns, split->running_ns);
    table_cell(table, STYLE_PLAIN, "%s", what);
}

static void write_running_split(FILE *out, const RunningSplit *split)
{
    g_autoptr(Table) table = table_new("rrll");
    int64_t other_exits = 0;
    add_running_part(table, split, split->guest_ns, "in the guest");
    add_running_part(table, split, split->polling_ns, "halt polling");
    for (guint i = 0; i < split->exits->len; i++) {
        const ExitCost *exit = &g_array_index(split->exits, ExitCost, i);
        g_autofree char *what =
            g_strdup_printf("handling %" PRIu64 " %s exits", exit->count, exit->reason);
        if (i < MAX_EXITS && percent_of(exit->ns, split->running_ns) >= SMALLEST_SHOWN_PERCENT)
            add_running_part(table, split, exit->ns, what);
        else
            other_exits += exit->ns;
    }
    add_running_part(table, split, other_exits, "handling other exits");
    add_running_part(table, split, split->unknown_ns, "unknown");
    g_autofree char *heading =
        g_strdup_printf("The vCPUs ran for %s in all", format_duration(split->running_ns).text);
    write_heading(out, heading);
    table_print(table, out, 2);
}

static void write_prediction(FILE *out, const Report *report)
{
    int64_t elapsed = report->diagnosis->elapsed;
    Prediction prediction = report->with_changes;
    g_autoptr(GString) text = g_string_new("With ");
    for (guint i = 0; i < report->changes->len; i++) {
        const Change *change = &g_array_index(report->changes, Change, i);
        g_string_append_printf(text, "%s%s%s%s x %g", i ? " and " : "",
                               cause_kind_name(change->kind), change->name ? " " : "",
                               change->name ? change->name : "", change->factor);
    }
    int64_t difference = ABS(elapsed - prediction.elapsed);
    g_string_append_printf(text, ", it would take about %s",
                           format_duration(prediction.elapsed).text);
    if (strcmp(format_duration(prediction.low).text, format_duration(prediction.high).text) != 0)
        g_string_append_printf(text, " (%s to %s)", format_duration(prediction.low).text,
                               format_duration(prediction.high).text);
    if (difference == 0)
        g_string_append(text, ": no change.");
    else
        g_string_append_printf(text, ": %s (%.0f%%) %s.", format_duration(difference).text,
                               percent_of(difference, elapsed),
                               prediction.elapsed < elapsed ? "less" : "more");
    write_heading(out, "What if");
    write_wrapped(out, text->str, 2);
}

static void write_trust(FILE *out, const Report *report)
{
    g_autoptr(GPtrArray) sentences = trust_sentences(report);
    write_heading(out, "How far to trust this");
    for (guint i = 0; i < sentences->len; i++)
        write_wrapped(out, sentences->pdata[i], 2);
    if (report->advice->len == 0)
        return;
    g_autoptr(Table) table = table_new("ll");
    for (guint i = 0; i < report->advice->len; i++) {
        const Advice *advice = &g_array_index(report->advice, Advice, i);
        table_cell(table, STYLE_PLAIN, "%s", advice->events);
        table_cell(table, STYLE_DIM, "for %s", advice->gain);
    }
    fputs("  For a sharper answer, record with 'whywait record', or add:\n", out);
    table_print(table, out, 4);
}

void write_report_text(FILE *out, const Report *report)
{
    /* On one line whatever its length, for those who grep or paste it. */
    g_autofree char *verdict = verdict_sentence(report);
    fprintf(out, "%s%s%s\n\n", style_code(out, STYLE_BOLD), printable(verdict),
            style_code(out, STYLE_PLAIN));
    write_causes(out, report->diagnosis);
    if (report->changes->len)
        write_prediction(out, report);
    if (report->running)
        write_running_split(out, report->running);
    write_trust(out, report);
}
