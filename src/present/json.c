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
    json_t *object = json_object();
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        const QualityCounter *counter = &quality_counters[i];
        json_int_t count = (json_int_t)quality_count(quality, counter);
        json_object_set_new(object, counter->name,
                            quality_is_yes_or_no(counter) ? json_boolean(count)
                                                          : json_integer(count));
    }
    if (quality->gaps && !quality->lost_events)
        json_object_set_new(object, "lost_events", json_null());
    g_autoptr(GPtrArray) notes = quality_sentences(quality, NULL);
    json_object_set_new(object, "complete", json_boolean(!quality_first_loss(quality)));
    json_object_set_new(object, "notes", json_texts(notes));
    json_object_set_new(object, "warnings", json_texts(trace->warnings));
    return object;
}

void json_print(FILE *out, json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(document);
}
