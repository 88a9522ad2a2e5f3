/* What the user means by --what-if CAUSE=FACTOR. */
#include "query/report.h"

#include "base/intern.h"
#include "base/near.h"

#define MAX_FACTOR 1000.0

/* Names may hold '=', factors cannot. */
static bool split_what_if(const char *text, const char **cause, double *factor, GError **error)
{
    const char *equals = strrchr(text, '=');
    char *end = NULL;
    *factor = equals ? g_ascii_strtod(equals + 1, &end) : 0;
    *cause = intern(text, equals ? (size_t)(equals - text) : 0);
    if (!equals || equals == text || end == equals + 1 || *end ||
        !(*factor >= 0 && *factor <= MAX_FACTOR))
        return fail_usage(error,
                          "--what-if takes CAUSE=FACTOR, with a factor from 0 to %g, such as "
                          "disk=0 or worker=0.5; not '%s'",
                          MAX_FACTOR, text);
    return true;
}

bool what_if_check(const char *text, GError **error)
{
    const char *cause;
    double factor;
    return split_what_if(text, &cause, &factor, error);
}

static CauseKind kind_named(const char *name, size_t length)
{
    CauseKind kind = 0;
    while (kind < CAUSE_KIND_COUNT && intern_string(cause_kind_name(kind)) != intern(name, length))
        kind++;
    return kind;
}

/* A disk called "vda (254:0)" answers to either half. */
static bool answers_to(const Cause *cause, const char *name)
{
    return cause->name == name || (cause->kind == CAUSE_DISK &&
                                   (g_str_has_prefix(cause->name, intern_printf("%s (", name)) ||
                                    g_str_has_suffix(cause->name, intern_printf(" (%s)", name))));
}

/* The largest cause with this name, and of this kind unless that is CAUSE_KIND_COUNT. */
static const Cause *find_cause(const Diagnosis *diagnosis, CauseKind kind, const char *name)
{
    for (guint i = 0; i < diagnosis->causes->len; i++) {
        const Cause *cause = diagnosis->causes->pdata[i];
        if ((kind == CAUSE_KIND_COUNT || cause->kind == kind) && answers_to(cause, name))
            return cause;
    }
    return NULL;
}

/* Adds every name that the threads had; only the focus's, if it is given. */
static void add_thread_names(GHashTable *names, const Model *model, const Focus *focus)
{
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        const GArray *had = model_thread(model, id)->names;
        for (guint i = 0; i < had->len && (!focus || focus_contains(focus, id)); i++)
            g_hash_table_add(names, (char *)g_array_index(had, Naming, i).name);
    }
}

static bool fail_with_near_causes(const Report *report, const char *name, GHashTable *names,
                                  GError **error)
{
    for (guint i = 0; i < report->diagnosis->causes->len; i++)
        g_hash_table_add(names, (char *)((const Cause *)report->diagnosis->causes->pdata[i])->name);
    for (CauseKind kind = 0; kind < CAUSE_UNKNOWN; kind++)
        g_hash_table_add(names, (char *)intern_string(cause_kind_name(kind)));
    g_autofree char *near = nearest_names(name, names);
    return fail(error, "--what-if: no cause or thread is called '%s'\nthe nearest names: %s", name,
                near);
}

static bool resolve(const Report *report, const char *name, Change *change, GError **error)
{
    change->kind = kind_named(name, strlen(name));
    change->name = NULL;
    if (change->kind != CAUSE_KIND_COUNT)
        return true;
    change->kind = kind_named(name, strcspn(name, ":"));
    if (change->kind != CAUSE_KIND_COUNT)
        name = intern_string(strchr(name, ':') + 1);

    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    add_thread_names(threads, report->study->model, report->focus);
    const Cause *cause = find_cause(report->diagnosis, change->kind, name);
    /* The bare name of one of the program's own threads means its computing. */
    if (change->kind == CAUSE_KIND_COUNT && g_hash_table_contains(threads, name))
        cause = NULL;
    add_thread_names(threads, report->study->model, NULL);
    if (!cause && !g_hash_table_contains(threads, name))
        return fail_with_near_causes(report, name, threads, error);
    change->name = cause ? cause->name : name;
    if (change->kind == CAUSE_KIND_COUNT)
        change->kind = cause ? cause->kind : CAUSE_CPU;
    return true;
}

bool report_predict(Report *report, char *const *what_ifs, GError **error)
{
    for (; what_ifs && *what_ifs; what_ifs++) {
        const char *cause;
        Change change;
        if (!split_what_if(*what_ifs, &cause, &change.factor, error) ||
            !resolve(report, cause, &change, error))
            return false;
        g_array_append_val(report->changes, change);
    }
    if (report->changes->len)
        report->with_changes = study_predict(report->study, report->focus,
                                             (Change *)report->changes->data, report->changes->len);
    return true;
}
