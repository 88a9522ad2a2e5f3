#include "event/stack.h"

#include "base/record_set.h"

typedef struct {
    const char *function, *module;
    uint64_t offset;
    StackId caller;
    uint32_t kernel;
} Node;

struct StackTable {
    RecordSet nodes; /* index 0 stands for no stack */
};

StackTable *stack_table_new(void)
{
    StackTable *table = g_new(StackTable, 1);
    record_set_init(&table->nodes, sizeof(Node));
    record_set_add(&table->nodes, &(Node){.caller = UINT32_MAX});
    return table;
}

void stack_table_free(StackTable *table)
{
    record_set_clear(&table->nodes);
    g_free(table);
}

StackId stack_push(StackTable *table, StackId caller, const Frame *frame)
{
    Node node = {frame->function, frame->module, frame->function ? 0 : frame->offset, caller,
                 frame->kernel};
    return record_set_add(&table->nodes, &node);
}

Frame stack_frame(const StackTable *table, StackId stack)
{
    const Node *node = record_set_at(&table->nodes, stack);
    return (Frame){node->function, node->module, node->offset, node->kernel};
}

StackId stack_caller(const StackTable *table, StackId stack)
{
    return ((const Node *)record_set_at(&table->nodes, stack))->caller;
}

uint32_t stack_count(const StackTable *table)
{
    return table->nodes.count;
}
