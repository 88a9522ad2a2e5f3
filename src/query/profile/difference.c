#include "query/profile/difference.h"

#include "query/profile/renaming.h"

#define MIN_LINED_UP 0.9

typedef struct {
    bool on_cpu, off_cpu;
} Detail;

typedef struct {
    const Profile *sides[2];
    const DifferenceOptions *options;
    Renaming renaming;
} Pair;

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

static NodeId copy_frame(Profile *to, NodeId parent, const Pair *pair, int side, NodeId id)
{
    const Profile *from = pair->sides[side];
    ProfileNode node = profile_node(from, id);
    GHashTable *const *remarks = node.kind == NODE_REMARK ? pair->options->remarks : NULL;
    const char *remark = remarks ? g_hash_table_lookup(remarks[side], node.name) : NULL;
    if (remark)
        node.name = remark;
    return profile_child(to, parent, node.kind, renamed_frame(&pair->renaming, side, node),
                         from->modules->pdata[id]);
}

/* The entry's thread and remark, as a trace without stacks would have them. */
static NodeId copy_without_code(Profile *to, const Pair *pair, int side, const ProfileEntry *entry)
{
    const Profile *from = pair->sides[side];
    NodeId thread = entry->node;
    while (profile_node(from, thread).parent)
        thread = profile_node(from, thread).parent;
    NodeId copy = copy_frame(to, 0, pair, side, thread);
    if (profile_node(from, entry->node).kind == NODE_REMARK)
        return copy_frame(to, copy, pair, side, entry->node);
    return profile_child(to, copy, NODE_REMARK, activity_remark(entry->activity), NULL);
}

static bool keeps_code(Detail detail, const ProfileEntry *entry)
{
    return entry->activity == ACTIVITY_RUNNING ? detail.on_cpu : detail.off_cpu;
}

/* By node of the side: its copy in `to`, if it is on a stack that keeps its code. */
static NodeId *copy_stacks(Profile *to, const Pair *pair, int side, Detail detail)
{
    const Profile *from = pair->sides[side];
    g_autofree bool *needed = g_new0(bool, from->nodes.count);
    for (guint i = 0; i < from->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(from->entries, ProfileEntry, i);
        needed[entry->node] |= keeps_code(detail, entry);
    }
    for (NodeId id = from->nodes.count - 1; id > 0; id--)
        needed[profile_node(from, id).parent] |= needed[id];
    NodeId *copies = g_new0(NodeId, from->nodes.count);
    for (NodeId id = 1; id < from->nodes.count; id++) {
        if (needed[id])
            copies[id] = copy_frame(to, copies[profile_node(from, id).parent], pair, side, id);
    }
    return copies;
}

/* Adds the side's frames to `to`, and gives its Amounts by the nodes of `to`. */
static GArray *merge_frames(Profile *to, const Pair *pair, int side, Detail detail)
{
    const Profile *from = pair->sides[side];
    g_autofree NodeId *copies = copy_stacks(to, pair, side, detail);
    GArray *amounts = g_array_new(false, true, sizeof(Amount));
    for (guint i = 0; i < from->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(from->entries, ProfileEntry, i);
        NodeId node = keeps_code(detail, entry) ? copies[entry->node]
                                                : copy_without_code(to, pair, side, entry);
        g_array_set_size(amounts, to->nodes.count);
        amount_add(&g_array_index(amounts, Amount, node), entry->amount);
    }
    return g_array_set_size(amounts, to->nodes.count);
}

static Profile *difference_with(const Pair *pair, Detail detail)
{
    Profile *difference = profile_new(pair->sides[1]->subject);
    difference->subject.differential = true;
    g_autoptr(GArray) earlier = merge_frames(difference, pair, 0, detail);
    g_autoptr(GArray) later = merge_frames(difference, pair, 1, detail);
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

static double weight_in_both(const Pair *pair, Detail detail)
{
    g_autoptr(Profile) difference = difference_with(pair, detail);
    double weight = 0;
    for (guint i = 0; i < difference->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(difference->entries, ProfileEntry, i);
        weight += entry->activity == ACTIVITY_UNCHANGED ? (double)entry->amount.weight : 0;
    }
    return weight;
}

/* Stacks line up if the runs have nearly as much in common with them as without. */
static Detail detail_that_lines_up(const Pair *pair, Detail detail)
{
    double least = MIN_LINED_UP * weight_in_both(pair, (Detail){0});
    return (Detail){detail.on_cpu && weight_in_both(pair, (Detail){.on_cpu = true}) >= least,
                    detail.off_cpu && weight_in_both(pair, (Detail){.off_cpu = true}) >= least};
}

Profile *profile_difference(const Profile *before, const Profile *after,
                            const DifferenceOptions *options, GPtrArray *notes)
{
    Pair pair = {{before, after}, options, find_renaming(before, after)};
    Detail a = detail_of(before);
    Detail b = detail_of(after);
    Detail common = {a.on_cpu && b.on_cpu, a.off_cpu && b.off_cpu};
    if (!options->same_format)
        common = detail_that_lines_up(&pair, common);
    if ((a.on_cpu || b.on_cpu) != common.on_cpu || (a.off_cpu || b.off_cpu) != common.off_cpu)
        g_ptr_array_add(
            notes,
            g_strdup("Functions are left out where the two traces' stacks cannot be compared."));
    return difference_with(&pair, common);
}
