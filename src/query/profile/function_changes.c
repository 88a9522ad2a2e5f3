#include "query/profile/function_changes.h"

#include "base/units.h"

#include <string.h>

static bool is_of_scheduler(const char *name)
{
    return strstr(name, "schedule") || g_str_has_prefix(name, "finish_task_switch");
}

static const char *function_of(const Profile *profile, const ProfileEntry *entry)
{
    ProfileNode node = profile_node(profile, entry->node);
    if (!entry->off_cpu)
        return node.name;
    const char *in_kernel = NULL;
    for (; node.parent; node = profile_node(profile, node.parent)) {
        if (node.name[0] == '[' || is_of_scheduler(node.name))
            continue;
        if (node.kind != NODE_KERNEL)
            return node.name;
        in_kernel = in_kernel ? in_kernel : node.name;
    }
    return in_kernel ? in_kernel : node.name;
}

static int by_size_of_change(const void *left, const void *right)
{
    const FunctionChange *a = left;
    const FunctionChange *b = right;
    int64_t first = ABS(change_of(a->weights));
    int64_t second = ABS(change_of(b->weights));
    return first != second ? (first < second) - (first > second) : strcmp(a->name, b->name);
}

FunctionChanges *function_changes_new(Profile *const profiles[SIDE_COUNT])
{
    FunctionChanges *changes = g_new0(FunctionChanges, 1);
    GArray *functions = changes->functions = g_array_new(false, false, sizeof(FunctionChange));
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL); /* name -> its index + 1 */
    changes->unit = profiles[AFTER]->subject.unit;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < profiles[side]->entries->len; i++) {
            const ProfileEntry *entry = &g_array_index(profiles[side]->entries, ProfileEntry, i);
            const char *name = function_of(profiles[side], entry);
            guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
            if (!place) {
                place = g_array_append_val(functions, ((FunctionChange){name}))->len;
                g_hash_table_insert(places, (char *)name, GUINT_TO_POINTER(place));
            }
            int64_t *weight = &g_array_index(functions, FunctionChange, place - 1).weights[side];
            *weight = add_times(*weight, entry->amount.weight);
            changes->totals[side] = add_times(changes->totals[side], entry->amount.weight);
        }
    }
    g_array_sort(functions, by_size_of_change);
    return changes;
}

void function_changes_free(FunctionChanges *changes)
{
    g_array_unref(changes->functions);
    g_free(changes);
}
