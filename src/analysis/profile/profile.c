#include "analysis/profile/profile.h"

#include "base/intern.h"

Profile *profile_new(ProfileSubject subject)
{
    Profile *profile = g_new0(Profile, 1);
    profile->subject = subject;
    profile->modules = g_ptr_array_new();
    profile->entries = g_array_new(false, false, sizeof(ProfileEntry));
    record_set_init(&profile->nodes, sizeof(ProfileNode));
    profile_child(profile, UINT32_MAX, NODE_THREAD, intern_string("all"), NULL);
    return profile;
}

void profile_free(Profile *profile)
{
    g_ptr_array_unref(profile->modules);
    g_array_unref(profile->entries);
    record_set_clear(&profile->nodes);
    g_free(profile);
}

NodeId profile_child(Profile *profile, NodeId parent, NodeKind kind, const char *name,
                     const char *module)
{
    ProfileNode node;
    memset(&node, 0, sizeof node); /* it has padding where pointers are 32 bits */
    node.name = name;
    node.parent = parent;
    node.kind = kind;
    NodeId id = record_set_add(&profile->nodes, &node);
    if (id == profile->modules->len)
        g_ptr_array_add(profile->modules, (void *)module);
    return id;
}

void profile_add(Profile *profile, ProfileEntry entry)
{
    if (entry.amount.weight > 0)
        g_array_append_val(profile->entries, entry);
}

static NodeId copy_node(Profile *to, NodeId parent, const Profile *from, NodeId id)
{
    ProfileNode node = profile_node(from, id);
    return profile_child(to, parent, node.kind, node.name, from->modules->pdata[id]);
}

Profile *profile_reversed(const Profile *profile)
{
    Profile *reversed = profile_new(profile->subject);
    reversed->subject.reversed = !profile->subject.reversed;
    for (guint i = 0; i < profile->entries->len; i++) {
        ProfileEntry entry = g_array_index(profile->entries, ProfileEntry, i);
        NodeId tip = 0;
        for (NodeId id = entry.node; id; id = profile_node(profile, id).parent)
            tip = copy_node(reversed, tip, profile, id);
        entry.node = tip;
        profile_add(reversed, entry);
    }
    return reversed;
}

/* Adds the frames of `from` to `to`, and gives its Amounts by the nodes of `to`. */
static GArray *merge_frames(Profile *to, const Profile *from)
{
    g_autofree NodeId *copies = g_new0(NodeId, from->nodes.count);
    for (NodeId id = 1; id < from->nodes.count; id++)
        copies[id] = copy_node(to, copies[profile_node(from, id).parent], from, id);
    GArray *amounts = g_array_new(false, true, sizeof(Amount));
    g_array_set_size(amounts, to->nodes.count);
    for (guint i = 0; i < from->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(from->entries, ProfileEntry, i);
        amount_add(&g_array_index(amounts, Amount, copies[entry->node]), entry->amount);
    }
    return amounts;
}

Profile *profile_difference(const Profile *before, const Profile *after)
{
    Profile *difference = profile_new(after->subject);
    difference->subject.differential = true;
    g_autoptr(GArray) earlier = merge_frames(difference, before);
    g_autoptr(GArray) later = merge_frames(difference, after);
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

const char *activity_name(Activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        "running", "runnable", "preempted", "iowait", "blocked",
        "sleep",   "unknown",  "unchanged", "added",  "removed"};
    return names[activity];
}
