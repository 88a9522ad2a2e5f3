#include "query/diagnosis.h"

#include "base/record_set.h"

typedef struct {
    uint64_t name, kind;
} CauseKey;

struct DiagnosisBuilder {
    RecordSet keys; /* CauseKey, by Cause.id */
    PathVisitor visitor;
};

const char *cause_kind_name(CauseKind kind)
{
    static const char *const names[CAUSE_KIND_COUNT] = {"cpu",   "runqueue",  "disk",   "network",
                                                        "timer", "interrupt", "device", "unknown"};
    return names[kind];
}

static void cause_free(void *data)
{
    Cause *cause = data;
    g_ptr_array_unref(cause->chain);
    g_free(cause);
}

Diagnosis *diagnosis_new(const PathVisitor *visitor)
{
    Diagnosis *diagnosis = g_new(Diagnosis, 1);
    *diagnosis = (Diagnosis){.causes = g_ptr_array_new_with_free_func(cause_free),
                             .notes = g_ptr_array_new_with_free_func(g_free),
                             .builder = g_new0(struct DiagnosisBuilder, 1)};
    record_set_init(&diagnosis->builder->keys, sizeof(CauseKey));
    if (visitor)
        diagnosis->builder->visitor = *visitor;
    return diagnosis;
}

void diagnosis_free(Diagnosis *diagnosis)
{
    g_ptr_array_unref(diagnosis->causes);
    g_ptr_array_unref(diagnosis->notes);
    record_set_clear(&diagnosis->builder->keys);
    g_free(diagnosis->builder);
    g_free(diagnosis);
}

Cause *diagnosis_charge(Diagnosis *diagnosis, CauseKind kind, const char *name, ThreadId thread,
                        Span span)
{
    struct DiagnosisBuilder *builder = diagnosis->builder;
    uint32_t id = record_set_add(&builder->keys, &(CauseKey){(uintptr_t)name, kind});
    if (id == diagnosis->causes->len) {
        Cause fresh = {.kind = kind, .name = name, .id = id, .chain = g_ptr_array_new()};
        g_ptr_array_add(diagnosis->causes, g_memdup2(&fresh, sizeof fresh));
    }
    Cause *cause = diagnosis->causes->pdata[id];
    cause->ns += span.end - span.start;
    diagnosis->elapsed += span.end - span.start;
    if (builder->visitor.step)
        builder->visitor.step(builder->visitor.data, &(PathStep){span.start, span.end, thread, id});
    return cause;
}

static int largest_first(const void *a, const void *b)
{
    const Cause *left = *(const Cause *const *)a;
    const Cause *right = *(const Cause *const *)b;
    return (left->ns < right->ns) - (left->ns > right->ns);
}

void diagnosis_finish(Diagnosis *diagnosis)
{
    g_ptr_array_sort(diagnosis->causes, largest_first);
}

int64_t diagnosis_kind_ns(const Diagnosis *diagnosis, CauseKind kind)
{
    int64_t ns = 0;
    for (guint i = 0; i < diagnosis->causes->len; i++) {
        const Cause *cause = diagnosis->causes->pdata[i];
        ns += cause->kind == kind ? cause->ns : 0;
    }
    return ns;
}
