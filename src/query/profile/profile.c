#include "query/profile/profile.h"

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

NodeId profile_copy_node(Profile *to, NodeId parent, const Profile *from, NodeId id)
{
    ProfileNode node = profile_node(from, id);
    return profile_child(to, parent, node.kind, node.name, from->modules->pdata[id]);
}

double *profile_widths(const Profile *profile)
{
    double *widths = g_new0(double, profile->nodes.count);
    for (guint i = 0; i < profile->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(profile->entries, ProfileEntry, i);
        widths[entry->node] += (double)entry->amount.weight;
    }
    for (NodeId id = profile->nodes.count - 1; id > 0; id--)
        widths[profile_node(profile, id).parent] += widths[id];
    return widths;
}

Profile *profile_reversed(const Profile *profile)
{
    Profile *reversed = profile_new(profile->subject);
    for (guint i = 0; i < profile->entries->len; i++) {
        ProfileEntry entry = g_array_index(profile->entries, ProfileEntry, i);
        NodeId tip = 0;
        for (NodeId id = entry.node; id; id = profile_node(profile, id).parent)
            tip = profile_copy_node(reversed, tip, profile, id);
        entry.node = tip;
        profile_add(reversed, entry);
    }
    return reversed;
}

const char *activity_name(Activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {
        "running", "runnable", "preempted", "iowait", "blocked",
        "sleep",   "unknown",  "unchanged", "added",  "removed"};
    return names[activity];
}

const char *activity_remark(Activity activity)
{
    /* "[unknown]" is a frame of no known module. */
    return intern_printf("[%s%s]", activity_name(activity),
                         activity == ACTIVITY_UNKNOWN ? " state" : "");
}
