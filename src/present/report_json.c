#include "present/report_json.h"

#include "present/json.h"
#include "present/report_text.h"

static json_t *focus_json(const Report *report)
{
    const Focus *focus = report->focus;
    return json_pack("{so sI sI si si sb}", "name", json_text(focus->name), "elapsed_ns",
                     (json_int_t)report->diagnosis->elapsed, "start_ns", (json_int_t)focus->start,
                     "tid", model_thread(report->study->model, focus->root)->tid, "threads",
                     (int)focus->threads->len, "vm", focus->is_vm);
}

static json_t *causes_json(const Diagnosis *diagnosis)
{
    json_t *causes = json_array();
    for (guint i = 0; i < diagnosis->causes->len; i++) {
        const Cause *cause = diagnosis->causes->pdata[i];
        json_array_append_new(
            causes, json_pack("{ss so sI so so}", "kind", cause_kind_name(cause->kind), "name",
                              json_text(cause->name), "ns", (json_int_t)cause->ns, "chain",
                              json_texts(cause->chain), "function", json_text(cause->function)));
    }
    return causes;
}

static json_t *prediction_json(const Report *report, const Change *changes, size_t count,
                               Prediction prediction)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(
            list, json_pack("{ss so sf}", "kind", cause_kind_name(changes[i].kind), "name",
                            json_text(changes[i].name), "factor", changes[i].factor));
    return json_pack("{so sI sI sI sI}", "changes", list, "elapsed_ns",
                     (json_int_t)prediction.elapsed, "low_ns", (json_int_t)prediction.low,
                     "high_ns", (json_int_t)prediction.high, "saved_ns",
                     (json_int_t)(report->diagnosis->elapsed - prediction.elapsed));
}

static json_t *running_json(const RunningSplit *split)
{
    json_t *exits = json_array();
    for (guint i = 0; i < split->exits->len; i++) {
        const ExitCost *exit = &g_array_index(split->exits, ExitCost, i);
        json_array_append_new(exits,
                              json_pack("{so sI sI}", "reason", json_text(exit->reason), "ns",
                                        (json_int_t)exit->ns, "count", (json_int_t)exit->count));
    }
    return json_pack("{sI sI sI sI so}", "running_ns", (json_int_t)split->running_ns, "guest_ns",
                     (json_int_t)split->guest_ns, "polling_ns", (json_int_t)split->polling_ns,
                     "unknown_ns", (json_int_t)split->unknown_ns, "exits", exits);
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
    json_object_set_new(document, "quality", json_quality(model_trace(report->study->model)));
    json_object_set_new(document, "focus", focus_json(report));
    json_object_set_new(document, "causes", causes_json(report->diagnosis));
    json_object_set_new(document, "remedy",
                        report->has_remedy
                            ? prediction_json(report, &report->remedy, 1, report->with_remedy)
                            : json_null());
    if (report->changes->len)
        json_object_set_new(document, "what_if",
                            prediction_json(report, (const Change *)report->changes->data,
                                            report->changes->len, report->with_changes));
    json_object_set_new(document, "vcpu_running",
                        report->running ? running_json(report->running) : json_null());
    json_object_set_new(document, "notes", json_texts(notes));
    json_object_set_new(document, "advice", advice_json(report->advice));
    json_print(out, document);
}
