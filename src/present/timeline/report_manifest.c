#include "present/timeline/report_manifest.h"

#include "present/finding_words.h"
#include "present/legend.h"
#include "present/requests.h"
#include "present/timeline/manifest_values.h"
#include "present/verdict.h"

enum { MAX_PARTS = 3 };

json_t *kinds_json(void)
{
    json_t *kinds = json_array();
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        json_array_append_new(kinds, json_pack("{ss ss ss}", "name", cause_kind_name(kind), "light",
                                               legend[kind].light, "dark", legend[kind].dark));
    return kinds;
}

/* Those that name a resource or some code. */
static json_t *parts_json(const Blame *blame, const BlamedCause *cause)
{
    json_t *parts = json_array();
    for (guint i = 0; i < MIN(cause->parts->len, MAX_PARTS); i++) {
        const BlamePart *part = cause->parts->pdata[i];
        const char *site = site_in_words(blame->graph, part->site);
        const char *code = code_in_words(part->code);
        g_autoptr(GString) words = g_string_new(NULL);
        if (site)
            g_string_append_printf(words, "for %s", site);
        if (code)
            g_string_append_printf(words, "%sin %s", site ? ", " : "", code);
        if (words->len)
            json_array_append_new(parts, json_pack("{so sI}", "words", text_or_null(words->str),
                                                   "ns", (json_int_t)part->ns));
    }
    return parts;
}

static json_t *causes_json(const Blame *blame)
{
    json_t *causes = json_array();
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        json_array_append_new(
            causes, json_pack("{si ss so so sI so so so}", "id", (int)cause->id, "kind",
                              cause_kind_name(cause->kind), "name", text_or_null(cause->name),
                              "label", text_or_null(cause_in_words(cause->kind, cause->name)), "ns",
                              (json_int_t)cause->ns, "chain", texts_json(cause->chain), "function",
                              text_or_null(cause->function), "parts", parts_json(blame, cause)));
    }
    return causes;
}

/* A wait for a child says nothing that the child's own row does not. */
static json_t *site_json(const Timeline *timeline, StepSite site)
{
    const WaitGraph *graph = timeline->session->graph;
    const char *words = site_in_words(graph, site.id);
    if (!words || (site.passed_through && graph_resource(graph, site.id).kind == RESOURCE_CHILD))
        return json_null();
    g_autofree char *phrase =
        g_strconcat(site.passed_through ? "during a wait for " : "for ", words, NULL);
    return text_or_null(phrase);
}

json_t *report_manifest_json(const Timeline *timeline)
{
    if (!timeline->report)
        return json_null();
    json_t *keys = json_array();
    for (uint32_t i = 0; i < timeline->path_track->key_count; i++) {
        PathKey key = cause_path_key(timeline->path, i);
        json_array_append_new(keys,
                              json_pack("{sI si si so}", "ns", (json_int_t)timeline->path_key_ns[i],
                                        "cause", (int)key.cause, "thread", (int)key.thread, "site",
                                        site_json(timeline, key.site)));
    }
    const Focus *focus = timeline->focus;
    const Blame *blame = timeline->report->blame;
    g_autofree char *verdict = verdict_sentence(timeline->report);
    g_autoptr(GPtrArray) notes = trust_sentences(timeline->report);
    return json_pack("{so so so sI so so so so so}", "verdict", text_or_null(verdict), "focus",
                     text_or_null(focus->name), "span",
                     span_json(timeline, focus->start, focus->end), "elapsed",
                     (json_int_t)blame->elapsed, "causes", causes_json(blame), "notes",
                     texts_json(notes), "path", track_json(timeline->path_track), "sharedPath",
                     track_json(timeline->shared_path_track), "pathKeys", keys);
}

static json_t *request_causes_json(const Timeline *timeline)
{
    json_t *causes = json_array();
    for (uint32_t i = 0; i < timeline->requests->causes.count; i++) {
        const RequestCause *cause = record_set_at(&timeline->requests->causes, i);
        json_array_append_new(
            causes, json_pack("{ss so so si so so}", "kind", cause_kind_name(cause->kind), "name",
                              text_or_null(cause->name), "label",
                              text_or_null(cause_in_words(cause->kind, cause->name)), "thread",
                              (int)cause->thread, "site", site_json(timeline, cause->site), "code",
                              text_or_null(cause->code)));
    }
    return causes;
}

json_t *requests_manifest_json(const Timeline *timeline)
{
    const RequestLanes *requests = timeline->requests;
    if (!requests)
        return json_null();
    json_t *lanes = json_array();
    for (guint i = 0; i < timeline->request_tracks->len; i += 2)
        json_array_append_new(
            lanes, json_pack("{so so}", "spans", track_json(timeline->request_tracks->pdata[i]),
                             "paths", track_json(timeline->request_tracks->pdata[i + 1])));
    json_t *slowest = json_array();
    for (guint i = 0; i < requests->slowest->len; i++) {
        RequestPlace place = g_array_index(requests->slowest, RequestPlace, i);
        json_array_append_new(slowest,
                              json_pack("[II]", (json_int_t)place.lane, (json_int_t)place.index));
    }
    return json_pack("{sI ss ss sb so so so}", "count", (json_int_t)requests->set->requests->len,
                     "noun", requests_noun(requests->set, 1), "plural",
                     requests_noun(requests->set, 2), "hasChosen", requests->has_chosen, "lanes",
                     lanes, "causes", request_causes_json(timeline), "slowest", slowest);
}
