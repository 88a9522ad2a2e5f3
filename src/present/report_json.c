#include "present/report_json.h"

#include "present/blame_json.h"
#include "present/json.h"
#include "present/requests.h"
#include "present/verdict.h"
#include "present/vm_tables.h"

static json_t *focus_json(const Report *report)
{
    const Focus *focus = report->focus;
    return json_pack("{so sI sI si si sb sb}", "name", json_text(focus->name), "elapsed_ns",
                     (json_int_t)report->blame->elapsed, "start_ns", (json_int_t)focus->start,
                     "tid", model_thread(report->session->model, focus->root)->tid, "threads",
                     (int)focus->threads->len, "vm", focus->is_vm, "guessed", focus->guessed);
}

static json_t *prediction_json(const Report *report, const Change *changes, size_t count,
                               Prediction prediction)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, change_json(report->blame, &changes[i]));
    return json_pack("{so sI sI sI sI}", "changes", list, "elapsed_ns",
                     (json_int_t)prediction.elapsed, "low_ns", (json_int_t)prediction.low,
                     "high_ns", (json_int_t)prediction.high, "saved_ns",
                     (json_int_t)(report->blame->elapsed - prediction.elapsed));
}

static json_t *remedy_json(const Report *report, const Remedy *remedy)
{
    return remedy ? prediction_json(report, remedy->change, 1, remedy->prediction) : json_null();
}

static json_t *remedies_json(const Report *report)
{
    json_t *list = json_array();
    for (guint i = 0; i < report->remedies->len; i++)
        json_array_append_new(list,
                              remedy_json(report, &g_array_index(report->remedies, Remedy, i)));
    return list;
}

static json_t *rules_json(const Report *report)
{
    json_t *list = json_array();
    for (RuleId rule = RULE_NONE + 1; rule < RULE_COUNT; rule++) {
        int64_t replayed = predictor_rule_ns(report->predictor, rule);
        if (!report->blame->rule_ns[rule] && !replayed)
            continue;
        json_array_append_new(list, json_pack("{ss sb sI sI ss}", "name", rules[rule].name, "guess",
                                              rules[rule].confidence == CONFIDENCE_GUESS, "ns",
                                              (json_int_t)report->blame->rule_ns[rule], "replay_ns",
                                              (json_int_t)replayed, "assumption",
                                              rules[rule].assumption));
    }
    return list;
}

static json_t *advice_json(const GArray *all)
{
    json_t *list = json_array();
    for (guint i = 0; i < all->len; i++) {
        const Advice *advice = &g_array_index(all, Advice, i);
        json_array_append_new(list,
                              json_pack("{ss ss}", "record", advice->events, "for", advice->gain));
    }
    return list;
}

void write_report_json(FILE *out, const Report *report)
{
    g_autofree char *verdict = verdict_sentence(report);
    g_autoptr(GPtrArray) notes = trust_sentences(report);
    json_t *document = json_document();
    json_object_set_new(document, "verdict", json_text(verdict));
    json_object_set_new(document, "quality", json_quality(model_trace(report->session->model)));
    json_object_set_new(document, "focus", focus_json(report));
    json_object_set_new(document, "causes", blamed_causes_json(report->blame));
    json_object_set_new(document, "waits", waits_json(report->blame));
    json_object_set_new(document, "remedy", remedy_json(report, report->remedy));
    json_object_set_new(document, "remedies", remedies_json(report));
    if (report->changes->len)
        json_object_set_new(document, "what_if",
                            prediction_json(report, (const Change *)report->changes->data,
                                            report->changes->len, report->with_changes));
    add_vm_json(document, report);
    json_object_set_new(document, "endpoints",
                        report->tails ? tails_json(report->tails, NULL) : json_null());
    json_object_set_new(document, "rules", rules_json(report));
    json_object_set_new(document, "notes", json_texts(notes));
    json_object_set_new(document, "advice", advice_json(report->advice));
    json_print(out, document);
}
