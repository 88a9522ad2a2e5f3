#include "query/profile/layout.h"

#include <string.h>

/* Parents come first. `box_of` gets each node's box, or that of its nearest kept caller. */
static GArray *make_boxes(const Profile *profile, uint32_t *box_of, double min_share)
{
    g_autofree double *widths = profile_widths(profile);
    GArray *boxes = g_array_new(false, false, sizeof(Box));
    g_array_append_vals(boxes, &(Box){.width = widths[0]}, 1);
    for (NodeId id = 1; id < profile->nodes.count; id++) {
        box_of[id] = box_of[profile_node(profile, id).parent];
        if (widths[id] == 0 || widths[id] < widths[0] * min_share)
            continue;
        Box box = {id, box_of[id], g_array_index(boxes, Box, box_of[id]).depth + 1,
                   .width = widths[id]};
        box_of[id] = boxes->len;
        g_array_append_val(boxes, box);
    }
    return boxes;
}

static void add_up(GArray *boxes, const Profile *profile, const uint32_t *box_of)
{
    for (guint i = 0; i < profile->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(profile->entries, ProfileEntry, i);
        amount_add(&g_array_index(boxes, Box, box_of[entry->node]).total[entry->activity],
                   entry->amount);
    }
    for (guint i = boxes->len; i-- > 0;) {
        Box *box = &g_array_index(boxes, Box, i);
        Box *caller = i ? &g_array_index(boxes, Box, box->caller) : NULL;
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
            if (caller)
                amount_add(&caller->total[activity], box->total[activity]);
            if (box->total[activity].weight > box->total[box->main].weight)
                box->main = activity;
        }
    }
}

/* By depth, so that callers are placed before their callees. */
static int compare_siblings(const void *left, const void *right, void *profile)
{
    const Box *a = *(Box *const *)left;
    const Box *b = *(Box *const *)right;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    if (a->main != b->main)
        return a->main < b->main ? -1 : 1;
    return strcmp(profile_node(profile, a->node).name, profile_node(profile, b->node).name);
}

static void place(GArray *boxes, const Profile *profile)
{
    Box *first = (Box *)boxes->data;
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(boxes->len);
    for (guint i = 1; i < boxes->len; i++)
        g_ptr_array_add(order, &first[i]);
    g_ptr_array_sort_with_data(order, compare_siblings, (void *)profile);
    g_autofree double *filled = g_new0(double, boxes->len);
    for (guint i = 0; i < order->len; i++) {
        Box *box = order->pdata[i];
        box->left = first[box->caller].left + filled[box->caller];
        filled[box->caller] += box->width;
    }
}

GArray *layout_profile(const Profile *profile, double min_share)
{
    g_autofree uint32_t *box_of = g_new0(uint32_t, profile->nodes.count);
    GArray *boxes = make_boxes(profile, box_of, min_share);
    add_up(boxes, profile, box_of);
    place(boxes, profile);
    return boxes;
}
