#include "query/missing_names.h"

#include "base/units.h"
#include "event/own_frame.h"

enum { GRAPH_PERCENT = 2, BLAME_PERCENT = 10, MODULE_PERCENT = 10, MAX_MODULES = 3 };
/* A few samples are no profile, named or not. */
#define LEAST_BLAMED (50 * MILLISECOND)

/* The stacks with such a frame: for one reason, and in one module or, for NULL, in any. */
typedef struct {
    const char *reason, *module;
    double weight;
    uint64_t last_stack; /* that was counted */
} Share;

struct MissingNames {
    const StackTable *stacks;
    GHashTable *shares; /* a set of Share */
    double whole;
    uint64_t stack_count;
};

static guint hash_share(const void *data)
{
    const Share *share = data;
    return g_direct_hash(share->reason) ^ g_direct_hash(share->module);
}

static gboolean same_share(const void *left, const void *right)
{
    const Share *a = left;
    const Share *b = right;
    return a->reason == b->reason && a->module == b->module;
}

MissingNames *missing_names_new(const StackTable *stacks)
{
    MissingNames *missing = g_new(MissingNames, 1);
    *missing = (MissingNames){stacks, g_hash_table_new_full(hash_share, same_share, g_free, NULL)};
    return missing;
}

void missing_names_free(MissingNames *missing)
{
    g_hash_table_unref(missing->shares);
    g_free(missing);
}

static void begin_stack(MissingNames *missing, int64_t weight)
{
    missing->whole += (double)weight;
    missing->stack_count++;
}

static void count_frame(MissingNames *missing, const Frame *frame, int64_t weight)
{
    const char *modules[] = {NULL, frame->module};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        Share key = {frame->why_missing, modules[i]};
        Share *share = g_hash_table_lookup(missing->shares, &key);
        if (!share)
            g_hash_table_add(missing->shares, share = g_memdup2(&key, sizeof key));
        if (share->last_stack != missing->stack_count)
            share->weight += (double)weight;
        share->last_stack = missing->stack_count;
    }
}

static bool is_generated(const char *module)
{
    return g_strcmp0(module, ANONYMOUS_MODULE) == 0;
}

static bool is_programs_own(const Frame *frame)
{
    return frame->module && (is_generated(frame->module) || !is_runtime_module(frame->module));
}

/* Every stack passes through unnamed parts of the C library, and an interpreter's are of little
 * interest below the script's own frames. They count only where native code computes in them. */
void missing_names_add_drawn(MissingNames *missing, StackId stack, int64_t weight)
{
    begin_stack(missing, weight);
    bool is_native = true;
    for (StackId rest = stack; rest; rest = stack_caller(missing->stacks, rest)) {
        Frame frame = stack_frame(missing->stacks, rest);
        is_native = is_native && frame.language == LANGUAGE_NATIVE;
        if (frame.why_missing && is_programs_own(&frame))
            count_frame(missing, &frame, weight);
    }
    Frame leaf = stack && is_native ? stack_frame(missing->stacks, stack) : (Frame){0};
    if (leaf.why_missing)
        count_frame(missing, &leaf, weight);
}

/* A wait is known by its resource, unless a script's function could have been named. */
static void add_blamed(MissingNames *missing, StackId stack, bool computes, int64_t ns)
{
    begin_stack(missing, ns);
    StackId own = stack_own_frame(missing->stacks, stack);
    bool is_native = !own || stack_frame(missing->stacks, own).language == LANGUAGE_NATIVE;
    for (bool is_inside = true; stack; stack = stack_caller(missing->stacks, stack)) {
        Frame frame = stack_frame(missing->stacks, stack);
        is_inside = is_inside && stack != own;
        bool hides_code = is_generated(frame.module) ? is_inside || is_native
                                                     : is_inside && is_native && computes;
        if (frame.why_missing && hides_code && is_programs_own(&frame)) {
            count_frame(missing, &frame, ns);
            return;
        }
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const Share *a = left;
    const Share *b = right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    return a->reason != b->reason ? strcmp(a->reason, b->reason) : g_strcmp0(a->module, b->module);
}

static void name_code(GString *text, const GList *shares, const Share *total)
{
    unsigned named = 0;
    for (; shares && named < MAX_MODULES; shares = shares->next) {
        const Share *share = shares->data;
        if (share->reason != total->reason || !share->module)
            continue;
        if (is_generated(share->module)) {
            g_string_append(text, "generated code");
            return;
        }
        if (named && share->weight * 100 < total->weight * MODULE_PERCENT)
            return;
        const char *slash = strrchr(share->module, '/');
        g_string_append_printf(text, "%s%s", named++ ? ", " : "parts of ",
                               slash ? slash + 1 : share->module);
    }
}

typedef struct {
    const char *opening, *whole, *ending;
} Wording;

static void describe(const MissingNames *missing, double least, Wording wording, GPtrArray *texts)
{
    g_autoptr(GList) shares = g_list_sort(g_hash_table_get_keys(missing->shares), heaviest_first);
    for (const GList *link = shares; link; link = link->next) {
        const Share *total = link->data;
        if (total->module || total->weight < least || total->weight <= 0)
            continue;
        GString *text = g_string_new(wording.opening);
        name_code(text, shares, total);
        g_string_append_printf(text, " (%.0f%% of %s): %s%s", 100 * total->weight / missing->whole,
                               wording.whole, total->reason, wording.ending);
        g_ptr_array_add(texts, g_string_free(text, false));
    }
}

void missing_names_warn(const MissingNames *missing, GPtrArray *warnings)
{
    describe(missing, missing->whole * GRAPH_PERCENT / 100,
             (Wording){"no names for ", "the graph", ""}, warnings);
}

void explain_unnamed_code(const Blame *blame, GPtrArray *sentences)
{
    g_autoptr(MissingNames) missing =
        missing_names_new(model_trace(graph_model(blame->graph))->stacks);
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        CauseKind kind = entry->cause.kind;
        add_blamed(missing, kind == CAUSE_RUNQUEUE ? 0 : entry->cause.stack, kind == CAUSE_CPU,
                   entry->ns);
    }
    /* Other programs' load does not make the code matter less. */
    double own = missing->whole - (double)blame_kind_ns(blame, CAUSE_RUNQUEUE);
    describe(missing, MAX(own * BLAME_PERCENT / 100, LEAST_BLAMED),
             (Wording){"There are no names for ", "the time", "."}, sentences);
}
