#include "event/stack.h"

#include "base/intern.h"
#include "base/record_set.h"

/* A Frame with no padding, so that equal frames have equal bytes. */
typedef struct {
    const char *function, *module, *file, *why_missing;
    uint64_t offset;
    uint32_t line;
    uint16_t language;
    bool kernel, inlined;
} PackedFrame;

typedef struct {
    uint32_t frame;
    StackId caller;
} Node;

/* Deep stacks repeat a few frames many times, so each frame is kept once. */
struct StackTable {
    RecordSet frames;
    RecordSet nodes;         /* index 0 stands for no stack */
    GHashTable *late_frames; /* address -> Frame; NULL until there is one */
    GArray *untaken_names;   /* LateName */
    const char *(*filter)(const char *path);
};

StackTable *stack_table_new(void)
{
    StackTable *table = g_new0(StackTable, 1);
    record_set_init(&table->frames, sizeof(PackedFrame));
    record_set_init(&table->nodes, sizeof(Node));
    stack_push(table, UINT32_MAX, &(Frame){0});
    return table;
}

void stack_table_free(StackTable *table)
{
    record_set_clear(&table->frames);
    record_set_clear(&table->nodes);
    g_clear_pointer(&table->late_frames, g_hash_table_unref);
    g_clear_pointer(&table->untaken_names, g_array_unref);
    g_free(table);
}

void stack_table_filter_paths(StackTable *table, const char *(*filter)(const char *path))
{
    table->filter = filter;
}

static inline const char *filtered(const StackTable *table, const char *path)
{
    return G_UNLIKELY(table->filter) ? table->filter(path) : path;
}

StackId stack_push(StackTable *table, StackId caller, const Frame *frame)
{
    PackedFrame packed = {.function = frame->function,
                          .module = filtered(table, frame->module),
                          .file = filtered(table, frame->file),
                          .why_missing = frame->why_missing,
                          .offset = frame->function ? 0 : frame->offset,
                          .line = frame->line,
                          .language = frame->language,
                          .kernel = frame->kernel,
                          .inlined = frame->inlined};
    return record_set_add(&table->nodes, &(Node){record_set_add(&table->frames, &packed), caller});
}

Frame stack_frame(const StackTable *table, StackId stack)
{
    const Node *node = record_set_at(&table->nodes, stack);
    const PackedFrame *packed = record_set_at(&table->frames, node->frame);
    if (!packed->function && table->late_frames &&
        g_strcmp0(packed->module, ANONYMOUS_MODULE) == 0) {
        const Frame *late =
            g_hash_table_lookup(table->late_frames, GSIZE_TO_POINTER(packed->offset));
        if (late && late->function)
            return *late;
    }
    return (Frame){.function = packed->function,
                   .module = packed->module,
                   .offset = packed->offset,
                   .kernel = packed->kernel,
                   .inlined = packed->inlined,
                   .language = (uint8_t)packed->language,
                   .line = packed->line,
                   .file = packed->file,
                   .why_missing = packed->why_missing};
}

StackId stack_caller(const StackTable *table, StackId stack)
{
    return ((const Node *)record_set_at(&table->nodes, stack))->caller;
}

uint32_t stack_count(const StackTable *table)
{
    return table->nodes.count;
}

void stack_name_late(StackTable *table, const LateName *given)
{
    LateName name = *given;
    name.frame.module = filtered(table, name.frame.module);
    name.frame.file = filtered(table, name.frame.file);
    if (!table->late_frames) {
        table->late_frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        table->untaken_names = g_array_new(false, false, sizeof(LateName));
    }
    void *key = GSIZE_TO_POINTER(name.address);
    Frame *known = g_hash_table_lookup(table->late_frames, key);
    if (known && (!known->function || g_strcmp0(known->function, name.frame.function) == 0))
        return;
    if (known)
        known->function = NULL;
    else
        g_hash_table_insert(table->late_frames, key, g_memdup2(&name.frame, sizeof name.frame));
    g_array_append_val(table->untaken_names, name);
}

bool stack_take_late_name(StackTable *table, LateName *name)
{
    GArray *names = table->untaken_names;
    if (!names || !names->len)
        return false;
    *name = g_array_index(names, LateName, names->len - 1);
    g_array_set_size(names, names->len - 1);
    return true;
}

StackId stack_root(StackTable *table, const char *why_cut)
{
    if (!why_cut)
        return 0;
    return stack_push(table, 0,
                      &(Frame){intern_string(CUT_FRAME), .why_missing = intern_string(why_cut)});
}
