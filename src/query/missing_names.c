#include "query/missing_names.h"

#include "base/units.h"
#include "event/own_frame.h"

enum { GRAPH_PERCENT = 1, BLAME_PERCENT = 10, MODULE_PERCENT = 10, MAX_REASONS = 3 };
/* A few samples are no profile, named or not. */
#define LEAST_BLAMED (50 * MILLISECOND)

typedef enum { LACKS_NAME, LACKS_LINE, LACKS_CALLERS } Lack;

/* The stacks that lack something for one reason: in one module or, for NULL, in any. Cut stacks
 * make one warning, so they have no `reason`, and `module` says why they were cut. */
typedef struct {
    Lack lack;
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

static Lack lack_of(const Frame *frame)
{
    if (!frame->function)
        return LACKS_NAME;
    return frame->module ? LACKS_LINE : LACKS_CALLERS;
}

static void count_frame(MissingNames *missing, const Frame *frame, int64_t weight)
{
    bool is_cut = lack_of(frame) == LACKS_CALLERS;
    const char *modules[] = {NULL, is_cut ? frame->why_missing : frame->module};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        Share key = {lack_of(frame), is_cut ? NULL : frame->why_missing, modules[i]};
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
 * interest below the script's own frames. They count only where native code computes in them, or
 * where the program calls them itself. */
void missing_names_add_drawn(MissingNames *missing, StackId stack, int64_t weight)
{
    begin_stack(missing, weight);
    bool is_native = true;
    Frame callee = {0};
    for (StackId rest = stack; rest; rest = stack_caller(missing->stacks, rest)) {
        Frame frame = stack_frame(missing->stacks, rest);
        bool is_own = !frame.kernel && is_programs_own(&frame);
        is_native = is_native && frame.language == LANGUAGE_NATIVE;
        if (frame.why_missing && (is_own || frame.function))
            count_frame(missing, &frame, weight);
        if (callee.why_missing && is_own && frame.language == LANGUAGE_NATIVE)
            count_frame(missing, &callee, weight);
        callee = frame;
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
        const bool matters[] = {[LACKS_NAME] = hides_code && is_programs_own(&frame),
                                [LACKS_LINE] = stack == own,
                                [LACKS_CALLERS] = !own};
        if (frame.why_missing && matters[lack_of(&frame)]) {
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
    return a->reason != b->reason ? g_strcmp0(a->reason, b->reason)
                                  : g_strcmp0(a->module, b->module);
}

/* The heaviest first. Those that add little are left out. */
static GPtrArray *modules_of(const GList *shares, const Share *total)
{
    GPtrArray *modules = g_ptr_array_new();
    for (; shares; shares = shares->next) {
        const Share *share = shares->data;
        if (share->reason == total->reason && share->module &&
            (!modules->len || share->weight * 100 >= total->weight * MODULE_PERCENT))
            g_ptr_array_add(modules, (void *)share->module);
    }
    return modules;
}

static char *describe(const MissingNames *missing, const GList *shares, const Share *total,
                      const char *whole)
{
    g_autoptr(GPtrArray) modules = modules_of(shares, total);
    const char *first = modules->len ? modules->pdata[0] : "no file";
    bool is_cut = total->lack == LACKS_CALLERS;
    GString *text = g_string_new(NULL);
    if (is_cut)
        g_string_append(text, "cut stacks, under " CUT_FRAME);
    else if (is_generated(first))
        g_string_append(text, "no names for generated code");
    else
        g_string_append_printf(text, "no %s for code in %s",
                               total->lack == LACKS_NAME ? "names" : "lines or inlined calls",
                               first);
    if (!is_cut && modules->len == 2)
        g_string_append_printf(text, " and %s", (const char *)modules->pdata[1]);
    else if (!is_cut && modules->len > 2)
        g_string_append_printf(text, " and %u more files", modules->len - 1);
    g_string_append_printf(text, " (%.0f%% of %s): %s", 100 * total->weight / missing->whole, whole,
                           is_cut ? first : total->reason);
    return g_string_free(text, false);
}

static GPtrArray *describe_heaviest(const MissingNames *missing, double least, const char *whole)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GList) shares = g_list_sort(g_hash_table_get_keys(missing->shares), heaviest_first);
    for (const GList *link = shares; link; link = link->next) {
        const Share *total = link->data;
        if (!total->module && total->weight >= least && total->weight > 0 &&
            (texts->len < MAX_REASONS || !total->reason))
            g_ptr_array_add(texts, describe(missing, shares, total, whole));
    }
    return texts;
}

void missing_names_warn(const MissingNames *missing, GPtrArray *warnings)
{
    g_ptr_array_extend_and_steal(
        warnings, describe_heaviest(missing, missing->whole * GRAPH_PERCENT / 100, "the graph"));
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
    g_autoptr(GPtrArray) texts =
        describe_heaviest(missing, MAX(own * BLAME_PERCENT / 100, LEAST_BLAMED), "the time");
    for (guint i = 0; i < texts->len; i++)
        g_ptr_array_add(sentences, g_strdup_printf("There are %s.", (const char *)texts->pdata[i]));
}
