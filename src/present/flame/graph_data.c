#include "present/flame/graph_data.h"

#include "present/escape.h"

typedef struct {
    json_t *list;
    GHashTable *indexes; /* interned text -> index + 1 */
} Strings;

static json_int_t index_of(Strings *strings, const char *text)
{
    size_t known = GPOINTER_TO_SIZE(g_hash_table_lookup(strings->indexes, text));
    if (!known) {
        json_array_append_new(strings->list, json_string(text ? printable(text) : ""));
        known = json_array_size(strings->list);
        g_hash_table_insert(strings->indexes, (void *)text, GSIZE_TO_POINTER(known));
    }
    return (json_int_t)known - 1;
}

static json_t *box_data(const Profile *profile, const Box *box, Strings *strings)
{
    ProfileNode node = profile_node(profile, box->node);
    json_int_t name = index_of(strings, node.name);
    json_int_t module = index_of(strings, profile->modules->pdata[box->node]);
    json_t *data = json_pack("[iiII]", box->caller, node.kind, name, module);
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        Amount self = box->self[activity];
        if (self.weight)
            json_array_append_new(data, json_pack("[iII]", activity, (json_int_t)self.weight,
                                                  (json_int_t)self.count));
    }
    return data;
}

static json_t *activity_data(Colors colors)
{
    json_t *list = json_array();
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        Shades shades = activity_shades(activity, colors);
        json_array_append_new(list, json_pack("{ss ss ss? ss ss}", "name", activity_name(activity),
                                              "label", activity_label(activity), "counts",
                                              activity_counts(activity), "user", shades.user,
                                              "kernel", shades.kernel));
    }
    return list;
}

char *graph_data(const Profile *profile, const Layout *layout, const FlameStyle *style, int top)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    Strings strings = {json_array(), indexes};
    json_t *boxes = json_array();
    for (guint i = 0; i < layout->boxes->len; i++)
        json_array_append_new(boxes,
                              box_data(profile, &g_array_index(layout->boxes, Box, i), &strings));
    const ProfileSubject *subject = &profile->subject;
    json_t *sizes =
        json_pack("{si si si si si si}", "top", top, "margin", MARGIN, "row", ROW_HEIGHT, "footer",
                  FOOTER_HEIGHT, "character", CHARACTER_WIDTH, "inset", TEXT_INSET);
    json_t *data = json_pack(
        "{ss? sb sb sb ss so so so so}", "unit", subject->unit ? printable(subject->unit) : NULL,
        "differential", subject->differential, "reversed", subject->reversed, "icicle",
        style->icicle, "wakerColor", WAKER_COLOR, "sizes", sizes, "activities",
        activity_data(style->colors), "strings", strings.list, "frames", boxes);
    char *text = json_dumps(data, JSON_COMPACT);
    json_decref(data);
    return text;
}
