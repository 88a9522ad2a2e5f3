#include "present/blame_json.h"

enum { MAX_PARTS = 100, MAX_WAITS = 100 };

json_t *code_json(Code code)
{
    if (!code.function)
        return json_null();
    return json_pack("{so so so}", "function", json_text(code.function), "file",
                     json_text(code.file), "line", json_integer_or_null(code.line, code.line));
}

json_t *resource_json(const WaitGraph *graph, WaitSiteId site)
{
    Resource resource = graph_resource(graph, site);
    if (!resource.name && graph_site(graph, site).kind == WAIT_LOCK)
        resource = (Resource){RESOURCE_LOCK, .name = label_name(LABEL_UNNAMED)};
    if (!resource.name)
        return json_null();
    return json_pack("{ss so}", "kind", resource_kind_name(resource.kind), "name",
                     json_text(resource.name));
}

static json_t *pid_json(const Thread *thread)
{
    return json_integer_or_null(thread && thread->pid != NO_TID, thread ? thread->pid : 0);
}

static json_t *occurrences_json(int64_t ns, Occurrences times)
{
    return json_pack("{sI sI sI sI}", "ns", (json_int_t)ns, "count", (json_int_t)times.count,
                     "p50_ns", (json_int_t)times.p50_ns, "max_ns", (json_int_t)times.max_ns);
}

static json_t *part_json(const WaitGraph *graph, CauseKind kind, const BlamePart *part)
{
    const Thread *thread =
        part->thread == NO_THREAD ? NULL : model_thread(graph_model(graph), part->thread);
    json_t *object = occurrences_json(part->ns, part->times);
    json_object_set_new(object, "pid", pid_json(thread));
    json_object_set_new(object, "command", json_text(thread ? thread->command : NULL));
    json_object_set_new(object, "call", json_text(graph_site(graph, part->site).call));
    json_object_set_new(object, "resource", resource_json(graph, part->site));
    json_object_set_new(object, "code", code_json(part->code));
    if (kind == CAUSE_CPU)
        json_object_set_new(object, "kernel_ns",
                            json_integer_or_null(part->kernel_ns >= 0, part->kernel_ns));
    return object;
}

static int larger_first(const void *a, const void *b)
{
    int64_t left = (*(const BlamePart *const *)a)->ns;
    int64_t right = (*(const BlamePart *const *)b)->ns;
    return (left < right) - (left > right);
}

/* Those past the limit become one, of no process, resource or code. */
static json_t *parts_json(const WaitGraph *graph, const BlamedCause *cause)
{
    BlamePart rest = {.kernel_ns = -1, .thread = NO_THREAD};
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    for (guint i = 0; i < cause->parts->len; i++) {
        BlamePart *part = cause->parts->pdata[i];
        if (i < MAX_PARTS) {
            g_ptr_array_add(shown, part);
            continue;
        }
        rest.ns += part->ns;
        rest.kernel_ns =
            part->kernel_ns < 0 ? rest.kernel_ns : MAX(rest.kernel_ns, 0) + part->kernel_ns;
        rest.times.count += part->times.count;
        rest.times.p50_ns = i == MAX_PARTS ? part->times.p50_ns : rest.times.p50_ns;
        rest.times.max_ns = MAX(rest.times.max_ns, part->times.max_ns);
    }
    if (rest.ns)
        g_ptr_array_add(shown, &rest);
    g_ptr_array_sort(shown, larger_first);
    json_t *list = json_array();
    for (guint i = 0; i < shown->len; i++)
        json_array_append_new(list, part_json(graph, cause->kind, shown->pdata[i]));
    return list;
}

json_t *blamed_causes_json(const Blame *blame)
{
    json_t *causes = json_array();
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        json_array_append_new(
            causes, json_pack("{ss so sI so so so}", "kind", cause_kind_name(cause->kind), "name",
                              json_text(cause->name), "ns", (json_int_t)cause->ns, "chain",
                              json_texts(cause->chain), "function", json_text(cause->function),
                              "parts", parts_json(blame->graph, cause)));
    }
    return causes;
}

json_t *waits_json(const Blame *blame)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(blame->waits->len, MAX_WAITS); i++) {
        const BlamedWait *wait = blame->waits->pdata[i];
        if (!wait->ns)
            break;
        const Thread *holder = model_thread(graph_model(blame->graph), wait->holder);
        json_t *object = occurrences_json(wait->ns, wait->times);
        json_object_set_new(object, "call", json_text(graph_site(blame->graph, wait->site).call));
        json_object_set_new(object, "resource", resource_json(blame->graph, wait->site));
        json_object_set_new(object, "waiters", json_integer(wait->waiters));
        json_object_set_new(object, "code", code_json(wait->code));
        json_object_set_new(object, "holder",
                            json_pack("{so so si so}", "name", json_text(holder->name), "pid",
                                      pid_json(holder), "tid", holder->tid, "code",
                                      code_json(wait->holder_code)));
        json_array_append_new(list, object);
    }
    return list;
}

json_t *change_json(const Blame *blame, const Change *change)
{
    static const char *const targets[] = {"cause", "threads", "command", "resource", "function"};
    Finding finding = finding_of(blame, change);
    /* A change that is of no one kind goes by the largest cause that it covers. */
    CauseKind kind = change->kind != ANY_CAUSE ? change->kind
                     : finding.cause           ? finding.cause->kind
                                               : CAUSE_CPU;
    return json_pack("{ss so sf ss so sI}", "kind", cause_kind_name(kind), "name",
                     json_text(change->name), "factor", change->factor, "target",
                     targets[change->target], "matched",
                     json_text(change->matched ? change->matched : change->name), "blamed_ns",
                     (json_int_t)finding.ns);
}
