#include "query/witnesses.h"

#include "query/wait_cause.h"

typedef struct {
    const char *thread, *function;
    uint64_t cause;
} Key;

typedef struct {
    int64_t ns, longest;
    Chain chain;
} Witness;

void witnesses_init(Witnesses *witnesses, const StackTable *stacks)
{
    *witnesses = (Witnesses){.stacks = stacks,
                             .witnesses = g_array_new(false, true, sizeof(Witness)),
                             .functions = g_hash_table_new(NULL, NULL)};
    record_set_init(&witnesses->keys, sizeof(Key));
}

void witnesses_clear(Witnesses *witnesses)
{
    record_set_clear(&witnesses->keys);
    g_array_unref(witnesses->witnesses);
    g_hash_table_unref(witnesses->functions);
}

static const char *function_of(Witnesses *witnesses, StackId stack)
{
    void *function = NULL;
    if (stack && !g_hash_table_lookup_extended(witnesses->functions, GUINT_TO_POINTER(stack), NULL,
                                               &function)) {
        function = (char *)waiting_function(witnesses->stacks, stack);
        g_hash_table_insert(witnesses->functions, GUINT_TO_POINTER(stack), function);
    }
    return function;
}

Chain *witnesses_add(Witnesses *witnesses, const Cause *cause, const char *thread, StackId stack,
                     int64_t ns)
{
    Key key = {thread, function_of(witnesses, stack), cause->id};
    uint32_t index = record_set_add(&witnesses->keys, &key);
    if (index == witnesses->witnesses->len)
        g_array_set_size(witnesses->witnesses, index + 1);
    Witness *witness = &g_array_index(witnesses->witnesses, Witness, index);
    witness->ns += ns;
    if (ns <= witness->longest)
        return NULL;
    witness->longest = ns;
    return &witness->chain;
}

void witnesses_testify(const Witnesses *witnesses, Diagnosis *diagnosis)
{
    g_autofree int64_t *most = g_new0(int64_t, diagnosis->causes->len);
    for (uint32_t i = 0; i < witnesses->witnesses->len; i++) {
        const Key *key = record_set_at(&witnesses->keys, i);
        const Witness *witness = &g_array_index(witnesses->witnesses, Witness, i);
        if (witness->ns <= most[key->cause])
            continue;
        most[key->cause] = witness->ns;
        Cause *cause = diagnosis->causes->pdata[key->cause];
        cause->function = key->function;
        g_ptr_array_set_size(cause->chain, 0);
        for (uint32_t link = 0; link < witness->chain.length; link++)
            g_ptr_array_add(cause->chain, (char *)witness->chain.names[link]);
    }
}
