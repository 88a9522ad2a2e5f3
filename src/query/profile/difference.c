#include "query/profile/difference.h"

typedef struct {
    bool on_cpu, off_cpu;
} Detail;

static bool is_code(const Profile *profile, NodeId id)
{
    NodeKind kind = profile_node(profile, id).kind;
    return kind == NODE_USER || kind == NODE_KERNEL;
}

/* Which of its time has stacks. */
static Detail detail_of(const Profile *profile)
{
    Detail detail = {0};
    for (guint i = 0; i < profile->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(profile->entries, ProfileEntry, i);
        NodeId caller = profile_node(profile, entry->node).parent;
        if (is_code(profile, entry->node) || is_code(profile, caller))
            *(entry->activity == ACTIVITY_RUNNING ? &detail.on_cpu : &detail.off_cpu) = true;
    }
    return detail;
}

/* The entry's thread and remark, as a trace without stacks would have them. */
static NodeId copy_without_code(Profile *to, const Profile *from, const ProfileEntry *entry)
{
    NodeId thread = entry->node;
    while (profile_node(from, thread).parent)
        thread = profile_node(from, thread).parent;
    ProfileNode tip = profile_node(from, entry->node);
    return profile_child(to, profile_copy_node(to, 0, from, thread), NODE_REMARK,
                         tip.kind == NODE_REMARK ? tip.name : activity_remark(entry->activity),
                         NULL);
}

/* Adds the frames of `from` to `to`, and gives its Amounts by the nodes of `to`. */
static GArray *merge_frames(Profile *to, const Profile *from, Detail detail)
{
    g_autofree NodeId *copies = g_new0(NodeId, from->nodes.count);
    for (NodeId id = 1; id < from->nodes.count; id++)
        copies[id] = profile_copy_node(to, copies[profile_node(from, id).parent], from, id);
    GArray *amounts = g_array_new(false, true, sizeof(Amount));
    for (guint i = 0; i < from->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(from->entries, ProfileEntry, i);
        bool in_full = entry->activity == ACTIVITY_RUNNING ? detail.on_cpu : detail.off_cpu;
        NodeId node = in_full ? copies[entry->node] : copy_without_code(to, from, entry);
        g_array_set_size(amounts, to->nodes.count);
        amount_add(&g_array_index(amounts, Amount, node), entry->amount);
    }
    return g_array_set_size(amounts, to->nodes.count);
}

Profile *profile_difference(const Profile *before, const Profile *after)
{
    Profile *difference = profile_new(after->subject);
    difference->subject.differential = true;
    Detail a = detail_of(before);
    Detail b = detail_of(after);
    Detail common = {a.on_cpu && b.on_cpu, a.off_cpu && b.off_cpu};
    g_autoptr(GArray) earlier = merge_frames(difference, before, common);
    g_autoptr(GArray) later = merge_frames(difference, after, common);
    g_array_set_size(earlier, later->len);
    for (NodeId id = 0; id < later->len; id++) {
        int64_t was = g_array_index(earlier, Amount, id).weight;
        int64_t is = g_array_index(later, Amount, id).weight;
        profile_add(difference, (ProfileEntry){id, ACTIVITY_UNCHANGED, .amount = {MIN(was, is)}});
        profile_add(difference, (ProfileEntry){id, ACTIVITY_ADDED, .amount = {is - was}});
        profile_add(difference, (ProfileEntry){id, ACTIVITY_REMOVED, .amount = {was - is}});
    }
    return difference;
}
