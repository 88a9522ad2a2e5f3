#include "event/stack.h"

#include "base/intern.h"
#include "base/record_set.h"

/* A Frame with no padding, so that equal frames have equal bytes. */
typedef struct {
    const char *function, *module, *file;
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
    RecordSet nodes; /* index 0 stands for no stack */
};

StackTable *stack_table_new(void)
{
    StackTable *table = g_new(StackTable, 1);
    record_set_init(&table->frames, sizeof(PackedFrame));
    record_set_init(&table->nodes, sizeof(Node));
    stack_push(table, UINT32_MAX, &(Frame){0});
    return table;
}

void stack_table_free(StackTable *table)
{
    record_set_clear(&table->frames);
    record_set_clear(&table->nodes);
    g_free(table);
}

StackId stack_push(StackTable *table, StackId caller, const Frame *frame)
{
    PackedFrame packed = {.function = frame->function,
                          .module = frame->module,
                          .file = frame->file,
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
    return (Frame){.function = packed->function,
                   .module = packed->module,
                   .offset = packed->offset,
                   .kernel = packed->kernel,
                   .inlined = packed->inlined,
                   .language = (uint8_t)packed->language,
                   .line = packed->line,
                   .file = packed->file};
}

StackId stack_caller(const StackTable *table, StackId stack)
{
    return ((const Node *)record_set_at(&table->nodes, stack))->caller;
}

uint32_t stack_count(const StackTable *table)
{
    return table->nodes.count;
}

StackId stack_cut_root(StackTable *table)
{
    return stack_push(table, 0, &(Frame){.function = intern_string(CUT_FRAME)});
}
