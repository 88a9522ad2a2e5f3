#include "present/comparison.h"

#include "base/units.h"
#include "present/json.h"
#include "present/legend.h"
#include "present/name_words.h"
#include "present/requests.h"

enum {
    MAX_ROWS = 12,
    MAX_PLACE_ROWS = 6,
    MAX_PLACES = 100,
    NOTABLE_PLACE_PERCENT = 2,
    SOLE_CAUSE_WITHIN_PERCENT = 25
};
#define SMALLEST_SHOWN_PERCENT 0.5

static void describe_lead(GString *text, const Comparison *comparison, const char *direction)
{
    const CauseChange *lead = comparison->lead;
    int64_t own = ABS(change_of(lead->ns));
    int64_t of_kind = ABS(comparison->lead_kind_change);
    if (percent_of(ABS(own - of_kind), of_kind) <= SOLE_CAUSE_WITHIN_PERCENT)
        g_string_append_printf(text, " The largest part is %s: %s %s.",
                               cause_in_words(lead->kind, lead->name), format_duration(own).text,
                               direction);
    else
        g_string_append_printf(text, " The largest part is %s: %s %s in all, led by %s.",
                               legend[lead->kind].heading, format_duration(of_kind).text, direction,
                               lead->name);
}

static const char *place_in_words(const Place *place)
{
    return strcmp(place->kind, FUNCTION_PLACE) == 0 ? code_in_words((Code){place->name})
                                                    : path_in_words(place->name);
}

/* Of the largest resource and function, each that has most of the whole change. */
static void describe_places(GString *text, const Comparison *comparison)
{
    double whole = (double)change_of(comparison->elapsed);
    const Place *found[2] = {0};
    for (guint i = 0; i < comparison->places->len; i++) {
        const Place *place = &g_array_index(comparison->places, Place, i);
        const Place **slot = &found[strcmp(place->kind, FUNCTION_PLACE) == 0];
        double share = (double)change_of(place->ns) / whole;
        if (!*slot && share > 0.5 && share < 1.5)
            *slot = place;
    }
    if (!found[0] && !found[1])
        return;
    g_string_append(text, " Most of the change is");
    if (found[0])
        g_string_append_printf(text, " in the time for the %s %s%s", found[0]->kind,
                               place_in_words(found[0]), found[1] ? ", and" : "");
    if (found[1])
        g_string_append_printf(text, " in %s", place_in_words(found[1]));
    g_string_append_c(text, '.');
}

/* How long a server was watched says nothing, and neither do the totals that grow with that. */
static char *verdict_on_servers(const Run *before, const Run *after)
{
    int64_t change = after->latency.p99_ns - before->latency.p99_ns;
    return g_strdup_printf(
        "%s's p99 went from %s to %s (%+.0f%%), and its p50 from %s to %s, over %s and %s "
        "requests.",
        after->focus, format_duration(before->latency.p99_ns).text,
        format_duration(after->latency.p99_ns).text, percent_of(change, before->latency.p99_ns),
        format_duration(before->latency.p50_ns).text, format_duration(after->latency.p50_ns).text,
        format_count(before->requests).text, format_count(after->requests).text);
}

static char *verdict_of(const Comparison *comparison)
{
    if (comparison_is_of_servers(comparison))
        return verdict_on_servers(&comparison->runs[BEFORE], &comparison->runs[AFTER]);
    const int64_t *elapsed = comparison->elapsed;
    int64_t change = change_of(elapsed);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s went from %s to %s", comparison->runs[AFTER].focus,
                    format_duration(elapsed[BEFORE]).text, format_duration(elapsed[AFTER]).text);
    if (!comparison->lead)
        return g_string_free(g_string_append(text, ": no change."), false);
    g_string_append_printf(text, ": %s", format_duration(ABS(change)).text);
    double percent = percent_of(ABS(change), elapsed[BEFORE]);
    if (elapsed[BEFORE])
        g_string_append_printf(text, " (%.*f%%)", percent < 10, percent);
    const char *direction = change > 0 ? "more" : "less";
    g_string_append_printf(text, " %s.", direction);
    describe_lead(text, comparison, direction);
    describe_places(text, comparison);
    return g_string_free(text, false);
}

static void add_row(Table *table, const int64_t ns[SIDE_COUNT], const char *kind, const char *name)
{
    int64_t change = change_of(ns);
    if (change)
        table_cell(table, change > 0 ? STYLE_RED : STYLE_GREEN, "%c%s", change > 0 ? '+' : '-',
                   format_duration(ABS(change)).text);
    else
        table_cell(table, STYLE_DIM, "0");
    for (Side side = 0; side < SIDE_COUNT; side++)
        table_cell(table, STYLE_PLAIN, "%s", ns[side] ? format_duration(ns[side]).text : "0");
    table_cell(table, STYLE_PLAIN, "%s", kind);
    table_cell(table, STYLE_BOLD, "%s", name);
}

static Table *table_of_changes(const char *what)
{
    const char *const headings[] = {"change", "before", "after", "kind", what};
    Table *table = table_new("rrrll");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_DIM, "%s", headings[i]);
    return table;
}

static void write_places(FILE *out, const Comparison *comparison)
{
    g_autoptr(Table) table = table_of_changes("resource or function");
    int64_t longer = MAX(comparison->elapsed[BEFORE], comparison->elapsed[AFTER]);
    guint shown = 0;
    for (; shown < MIN(comparison->places->len, MAX_PLACE_ROWS); shown++) {
        const Place *place = &g_array_index(comparison->places, Place, shown);
        if (percent_of(ABS(change_of(place->ns)), longer) < NOTABLE_PLACE_PERCENT)
            break;
        add_row(table, place->ns, place->kind, place_in_words(place));
    }
    if (!shown)
        return;
    fputc('\n', out);
    table_print(table, out, 2);
}

static void write_changes(FILE *out, const Comparison *comparison)
{
    g_autoptr(Table) table = table_of_changes("name");
    const int64_t *elapsed = comparison->elapsed;
    int64_t rest[SIDE_COUNT] = {0};
    guint shown = 0;
    for (guint i = 0; i < comparison->causes->len; i++) {
        const CauseChange *change = &g_array_index(comparison->causes, CauseChange, i);
        /* A large cause that did not change is worth seeing too. */
        double share = percent_of(MAX(change->ns[BEFORE], change->ns[AFTER]),
                                  MAX(elapsed[BEFORE], elapsed[AFTER]));
        if (shown < MAX_ROWS && (share >= SMALLEST_SHOWN_PERCENT || change == comparison->lead)) {
            add_row(table, change->ns, cause_kind_name(change->kind), change->name);
            shown++;
        } else {
            rest[BEFORE] += change->ns[BEFORE];
            rest[AFTER] += change->ns[AFTER];
        }
    }
    g_autofree char *others = g_strdup_printf("%u more", comparison->causes->len - shown);
    if (shown < comparison->causes->len)
        add_row(table, rest, "other", others);
    add_row(table, elapsed, "total", "");
    table_print(table, out, 2);
}

void write_comparison_text(FILE *out, const Comparison *comparison)
{
    g_autofree char *verdict = verdict_of(comparison);
    fprintf(out, "%s%s%s\n\n", style_code(out, STYLE_BOLD), printable(verdict),
            style_code(out, STYLE_PLAIN));
    write_changes(out, comparison);
    write_places(out, comparison);
    for (guint i = 0; i < comparison->notes->len; i++)
        fprintf(out, "%s%s\n", i ? "" : "\n", printable(comparison->notes->pdata[i]));
}

static json_t *run_json(const Run *run)
{
    return json_pack("{so so sI sb}", "trace", json_text(run->path), "name", json_text(run->focus),
                     "elapsed_ns", (json_int_t)run->blame->elapsed, "whole", run->whole);
}

static json_t *requests_json(const Comparison *comparison)
{
    if (!comparison_is_of_servers(comparison))
        return json_null();
    json_t *both = json_object();
    for (Side side = 0; side < SIDE_COUNT; side++) {
        json_t *one = percentiles_json(comparison->runs[side].latency);
        json_object_set_new(one, "count", json_integer(comparison->runs[side].requests));
        json_object_set_new(both, side == BEFORE ? "before" : "after", one);
    }
    return both;
}

static json_t *row_json(const char *kind, const char *name, const int64_t ns[SIDE_COUNT])
{
    return json_pack("{ss so sI sI sI}", "kind", kind, "name", json_text(name), "before_ns",
                     (json_int_t)ns[BEFORE], "after_ns", (json_int_t)ns[AFTER], "change_ns",
                     (json_int_t)change_of(ns));
}

static json_t *changes_json(const GArray *changes)
{
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i++) {
        const CauseChange *change = &g_array_index(changes, CauseChange, i);
        json_array_append_new(list,
                              row_json(cause_kind_name(change->kind), change->name, change->ns));
    }
    return list;
}

static json_t *places_json(const GArray *places)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(places->len, MAX_PLACES); i++) {
        const Place *place = &g_array_index(places, Place, i);
        json_array_append_new(list, row_json(place->kind, place->name, place->ns));
    }
    return list;
}

void write_comparison_json(FILE *out, const Comparison *comparison, const GrowthLimit *limit)
{
    const int64_t *elapsed = comparison->elapsed;
    g_autofree char *verdict = verdict_of(comparison);
    json_t *document = json_document();
    json_object_set_new(document, "verdict", json_text(verdict));
    json_object_set_new(document, "before", run_json(&comparison->runs[BEFORE]));
    json_object_set_new(document, "after", run_json(&comparison->runs[AFTER]));
    json_object_set_new(document, "change_ns", json_integer(change_of(elapsed)));
    json_object_set_new(document, "change_percent",
                        elapsed[BEFORE] ? json_real(percent_of(change_of(elapsed), elapsed[BEFORE]))
                                        : json_null());
    json_object_set_new(document, "exceeded",
                        limit ? json_boolean(comparison_exceeds(comparison, limit)) : json_null());
    json_object_set_new(document, "causes", changes_json(comparison->causes));
    json_object_set_new(document, "places", places_json(comparison->places));
    json_object_set_new(document, "requests", requests_json(comparison));
    json_object_set_new(document, "notes", json_texts(comparison->notes));
    json_print(out, document);
}
