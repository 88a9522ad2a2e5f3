#include "present/report_text.h"

#include "base/units.h"
#include "present/blame_text.h"
#include "present/escape.h"
#include "present/finding_words.h"
#include "present/report_layout.h"
#include "present/requests.h"
#include "present/vm_tables.h"

enum { WORTH_LISTING_PERCENT = 2 };

static void write_prediction(FILE *out, const Report *report)
{
    int64_t elapsed = report->blame->elapsed;
    Prediction prediction = report->with_changes;
    g_autoptr(GString) text = g_string_new("With ");
    for (guint i = 0; i < report->changes->len; i++) {
        const Change *change = &g_array_index(report->changes, Change, i);
        g_string_append_printf(text, "%s%s x %g", i ? " and " : "", change_in_words(change),
                               change->factor);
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

static void write_remedies(FILE *out, const Report *report)
{
    g_autoptr(Table) table = table_new("rrll");
    int64_t elapsed = report->blame->elapsed;
    guint listed = 0;
    for (guint i = 0; i < report->remedies->len; i++) {
        const Remedy *remedy = &g_array_index(report->remedies, Remedy, i);
        int64_t saving = elapsed - remedy->prediction.elapsed;
        if (percent_of(saving, elapsed) < WORTH_LISTING_PERCENT)
            continue;
        add_share(table, STYLE_GREEN, saving, elapsed);
        table_cell(table, STYLE_PLAIN, "%s %s%s",
                   remedy->change->factor > 0 ? "halving" : "without",
                   change_in_words(remedy->change), remedy == report->remedy ? " (above)" : "");
        listed += remedy != report->remedy;
    }
    if (!listed)
        return;
    write_heading(out, "The saving of each change by itself");
    table_print(table, out, 2);
}

static void write_rules(FILE *out, const Report *report)
{
    g_autoptr(Table) table = table_new("rrlll");
    static const char *const headings[] = {"path", "replay", "rule", "", "it takes it that"};
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_DIM, "%s", headings[i]);
    for (RuleId rule = 0; rule < RULE_COUNT; rule++) {
        int64_t times[] = {report->blame->rule_ns[rule],
                           predictor_rule_ns(report->predictor, rule)};
        if (!times[0] && !times[1])
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
            table_cell(table, STYLE_PLAIN, "%s", times[i] ? format_duration(times[i]).text : "-");
        table_cell(table, STYLE_BOLD, "%s", rules[rule].name);
        table_cell(table, STYLE_YELLOW, "%s",
                   rules[rule].confidence == CONFIDENCE_GUESS ? "guess" : "");
        table_cell(table, STYLE_DIM, "%s", rules[rule].assumption);
    }
    write_heading(out, "The time that rests on each rule");
    table_print(table, out, 2);
}

static bool lacks_resources(const Report *report)
{
    const BlamedCause *lead = report->lead.cause;
    return lead && !report->vm &&
           (lead->kind == CAUSE_DISK || lead->kind == CAUSE_NETWORK || lead->kind == CAUSE_LOCK) &&
           !g_hash_table_contains(model_trace(report->session->model)->facts, FACT_WAIT_SITES);
}

static void write_trust(FILE *out, const Report *report)
{
    g_autoptr(GPtrArray) sentences = trust_sentences(report);
    write_heading(out, "How far to trust this");
    for (guint i = 0; i < sentences->len; i++)
        write_wrapped(out, sentences->pdata[i], 2);
    if (lacks_resources(report))
        write_wrapped(
            out, "Its files, peers and locks are unknown: only 'whywait record' keeps them.", 2);
    if (report->advice->len == 0)
        return;
    g_autoptr(Table) table = table_new("ll");
    for (guint i = 0; i < report->advice->len; i++) {
        const Advice *advice = &g_array_index(report->advice, Advice, i);
        table_cell(table, STYLE_PLAIN, "%s", advice->events);
        table_cell(table, STYLE_DIM, "for %s", advice->gain);
    }
    const char *how = "record with 'whywait record', or add";
    if (is_advised_for_perfetto(report->session->model))
        how = "set symbolize_ksyms in Perfetto's ftrace_config, and add these ftrace_events";
    else if (report->vm && model_trace(report->session->model)->has_wake_causes)
        how = "give 'whywait record'";
    fprintf(out, "  For a sharper answer, %s:\n", how);
    table_print(table, out, 4);
}

static void write_answer(FILE *out, const Report *report)
{
    if (report->tails) {
        write_tails(out, report->tails, NULL);
        return;
    }
    fputc('\n', out);
    write_causes(out, report->blame);
    write_waits(out, report->blame);
    if (report->changes->len)
        write_prediction(out, report);
    else
        write_remedies(out, report);
}

void write_report_text(FILE *out, const Report *report, bool explain)
{
    /* On one line whatever its length, for those who grep or paste it. */
    g_autofree char *verdict = verdict_sentence(report);
    fprintf(out, "%s%s%s\n", style_code(out, STYLE_BOLD), printable(verdict),
            style_code(out, STYLE_PLAIN));
    write_answer(out, report);
    write_vm_text(out, report);
    if (explain)
        write_rules(out, report);
    write_trust(out, report);
}
