#include "present/json.h"

json_t *json_document(void)
{
    return json_pack("{si}", "schema", 1);
}

json_t *json_integer_or_null(bool known, int64_t value)
{
    return known ? json_integer(value) : json_null();
}

json_t *json_texts(const GPtrArray *texts)
{
    json_t *array = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(array, json_text(texts->pdata[i]));
    return array;
}

json_t *json_quality(const Trace *trace)
{
    const Quality *quality = &trace->quality;
    bool loss_is_counted = quality->lost_events || !quality->gaps;
    json_t *object = json_object();
    json_object_set_new(
        object, "lost_events",
        json_integer_or_null(loss_is_counted, (int64_t)MIN(quality->lost_events, INT64_MAX)));
    json_object_set_new(object, "gaps", json_integer((json_int_t)quality->gaps));
    json_object_set_new(object, "malformed", json_integer((json_int_t)quality->malformed));
    json_object_set_new(object, "out_of_order", json_integer((json_int_t)quality->out_of_order));
    json_object_set_new(object, "missed_switches",
                        json_integer((json_int_t)quality->missed_switches));
    json_object_set_new(object, "truncated", json_boolean(quality->truncated));
    json_object_set_new(object, "shifted_states", json_boolean(quality->shifted_states));
    json_object_set_new(object, "warnings", json_texts(trace->warnings));
    return object;
}

void json_print(FILE *out, json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(document);
}
