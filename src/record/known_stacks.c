#include "record/known_stacks.h"

#include "base/intern.h"

typedef struct {
    int64_t time;
    StackId stack;
    bool pinned;
} Known;

struct KnownStacks {
    GHashTable *by_hash;
};

KnownStacks *known_stacks_new(void)
{
    KnownStacks *known = g_new(KnownStacks, 1);
    known->by_hash = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return known;
}

void known_stacks_free(KnownStacks *known)
{
    g_hash_table_unref(known->by_hash);
    g_free(known);
}

void known_stacks_add(KnownStacks *known, uint64_t hash, StackId stack, int64_t time)
{
    g_hash_table_insert(known->by_hash, (void *)hash,
                        g_memdup2(&(Known){time, stack}, sizeof(Known)));
}

void known_stacks_remove(KnownStacks *known, uint64_t hash)
{
    g_hash_table_remove(known->by_hash, (void *)hash);
}

StackId known_stacks_find(const KnownStacks *known, uint64_t hash)
{
    const Known *found = g_hash_table_lookup(known->by_hash, (void *)hash);
    return found ? found->stack : 0;
}

size_t known_stacks_count(const KnownStacks *known)
{
    return g_hash_table_size(known->by_hash);
}

void known_stacks_pin(KnownStacks *known, uint64_t hash)
{
    Known *found = g_hash_table_lookup(known->by_hash, (void *)hash);
    if (found)
        found->pinned = true;
}

void known_stacks_move(KnownStacks *known, StackTable *to, const StackTable *from, int64_t since,
                       HashFilter wanted)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, known->by_hash);
    for (void *hash, *value; g_hash_table_iter_next(&entries, &hash, &value);) {
        Known *entry = value;
        if (entry->pinned || entry->time >= since || wanted.test(wanted.data, (uint64_t)hash))
            *entry = (Known){entry->time, stack_carry_over(to, from, entry->stack)};
        else
            g_hash_table_iter_remove(&entries);
    }
}

StackId stack_carry_over(StackTable *to, const StackTable *from, StackId stack)
{
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(Frame));
    for (; stack; stack = stack_caller(from, stack))
        g_array_append_vals(frames, (Frame[]){stack_frame(from, stack)}, 1);
    for (guint i = frames->len; i-- > 0;) {
        Frame *frame = &g_array_index(frames, Frame, i);
        frame->function = intern_transient_string(frame->function);
        frame->module = intern_transient_string(frame->module);
        frame->file = intern_transient_string(frame->file);
        frame->why_missing = intern_transient_string(frame->why_missing);
        stack = stack_push(to, stack, frame);
    }
    return stack;
}
