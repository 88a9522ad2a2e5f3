#include "present/function_changes.h"

#include "base/units.h"
#include "present/json.h"
#include "present/table.h"

enum { MAX_ROWS = 12 };

static Quantity format_weight(const FunctionChanges *changes, int64_t weight)
{
    return changes->unit || !weight ? format_count((uint64_t)weight) : format_duration(weight);
}

/* The function that did most to change the whole; if that stayed, the one that changed most. */
static const FunctionChange *lead_of(const FunctionChanges *changes)
{
    int64_t whole = change_of(changes->totals);
    for (guint i = 0; i < changes->functions->len; i++) {
        const FunctionChange *function = &g_array_index(changes->functions, FunctionChange, i);
        int64_t own = change_of(function->weights);
        if (own && (!whole || (own > 0) == (whole > 0)))
            return function;
    }
    return NULL;
}

static char *verdict_of(const FunctionChanges *changes)
{
    const int64_t *totals = changes->totals;
    const FunctionChange *lead = lead_of(changes);
    int64_t change = change_of(totals);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "The stacks went from %s to %s%s%s",
                    format_weight(changes, totals[BEFORE]).text,
                    format_weight(changes, totals[AFTER]).text, changes->unit ? " " : "",
                    changes->unit ? changes->unit : "");
    double percent = percent_of(ABS(change), totals[BEFORE]);
    if (change && totals[BEFORE])
        g_string_append_printf(text, ": %.*f%% %s",
                               percent<10, percent, change> 0 ? "more" : "less");
    if (lead)
        g_string_append_printf(text, ". The largest part is in %s: %s %s.", lead->name,
                               format_weight(changes, ABS(change_of(lead->weights))).text,
                               change_of(lead->weights) > 0 ? "more" : "less");
    else
        g_string_append(text, ": no change.");
    return g_string_free(text, false);
}

static void add_row(Table *table, const FunctionChanges *changes, const int64_t weights[SIDE_COUNT],
                    const char *name)
{
    int64_t change = change_of(weights);
    Style style = change > 0 ? STYLE_RED : STYLE_GREEN;
    table_cell(table, change ? style : STYLE_DIM, "%s%s",
               change > 0 ? "+"
               : change   ? "-"
                          : "",
               format_weight(changes, ABS(change)).text);
    for (Side side = 0; side < SIDE_COUNT; side++)
        table_cell(table, STYLE_PLAIN, "%s", format_weight(changes, weights[side]).text);
    table_cell(table, STYLE_BOLD, "%s", name);
}

void write_function_changes_text(FILE *out, const FunctionChanges *changes)
{
    static const char *const headings[] = {"change", "before", "after", "function"};
    g_autofree char *verdict = verdict_of(changes);
    fprintf(out, "%s%s%s\n\n", style_code(out, STYLE_BOLD), printable(verdict),
            style_code(out, STYLE_PLAIN));
    g_autoptr(Table) table = table_new("rrrl");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_DIM, "%s", headings[i]);
    guint count = changes->functions->len;
    int64_t rest[SIDE_COUNT] = {0};
    for (guint i = 0; i < count; i++) {
        const FunctionChange *function = &g_array_index(changes->functions, FunctionChange, i);
        if (i < MAX_ROWS)
            add_row(table, changes, function->weights, function->name);
        for (Side side = 0; i >= MAX_ROWS && side < SIDE_COUNT; side++)
            rest[side] = add_times(rest[side], function->weights[side]);
    }
    if (count > MAX_ROWS) {
        g_autofree char *others = g_strdup_printf("%u more", count - MAX_ROWS);
        add_row(table, changes, rest, others);
    }
    add_row(table, changes, changes->totals, "total");
    table_print(table, out, 2);
}

static json_t *weights_json(const int64_t weights[SIDE_COUNT])
{
    return json_pack("{sI sI sI}", "before", (json_int_t)weights[BEFORE], "after",
                     (json_int_t)weights[AFTER], "change", (json_int_t)change_of(weights));
}

void write_function_changes_json(FILE *out, const FunctionChanges *changes, const bool *exceeded)
{
    const int64_t *totals = changes->totals;
    g_autofree char *verdict = verdict_of(changes);
    json_t *functions = json_array();
    for (guint i = 0; i < changes->functions->len; i++) {
        const FunctionChange *function = &g_array_index(changes->functions, FunctionChange, i);
        json_t *row = weights_json(function->weights);
        json_object_set_new(row, "name", json_text(function->name));
        json_array_append_new(functions, row);
    }
    json_t *document = json_document();
    json_object_set_new(document, "verdict", json_text(verdict));
    json_object_set_new(document, "unit", json_text(changes->unit ? changes->unit : "ns"));
    json_object_set_new(document, "total", weights_json(totals));
    json_object_set_new(document, "change_percent",
                        totals[BEFORE] ? json_real(percent_of(change_of(totals), totals[BEFORE]))
                                       : json_null());
    json_object_set_new(document, "exceeded", exceeded ? json_boolean(*exceeded) : json_null());
    json_object_set_new(document, "functions", functions);
    json_print(out, document);
}
