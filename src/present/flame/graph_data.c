#include "present/flame/graph_data.h"

#include "present/escape.h"
#include "present/short_name.h"

#include <inttypes.h>

/* What frames of one name share. It is compared as bytes. */
typedef struct {
    const char *name, *module;
    uint64_t kind;
} Label;

/* Each node's place in an order in which a frame comes just before all that it calls. */
static uint32_t *preorder_places(const Profile *profile)
{
    uint32_t count = profile->nodes.count;
    g_autofree uint32_t *descendants = g_new0(uint32_t, count);
    for (NodeId id = count - 1; id > 0; id--)
        descendants[profile_node(profile, id).parent] += 1 + descendants[id];
    uint32_t *places = g_new0(uint32_t, count);
    g_autofree uint32_t *placed = g_new0(uint32_t, count); /* of each node's descendants */
    for (NodeId id = 1; id < count; id++) {
        NodeId parent = profile_node(profile, id).parent;
        places[id] = places[parent] + 1 + placed[parent];
        placed[parent] += 1 + descendants[id];
    }
    return places;
}

/* The lists of frames and stacks may hold millions of numbers, too many for a tree of JSON. */
static void append_frames(GString *text, const Profile *profile, const uint32_t *places,
                          RecordSet *labels)
{
    g_autofree NodeId *nodes = g_new0(NodeId, profile->nodes.count);
    for (NodeId id = 0; id < profile->nodes.count; id++)
        nodes[places[id]] = id;
    for (uint32_t place = 0; place < profile->nodes.count; place++) {
        ProfileNode node = profile_node(profile, nodes[place]);
        Label label = {node.name, profile->modules->pdata[nodes[place]], node.kind};
        g_string_append_printf(text, "%s%u,%u", place ? "," : "",
                               place ? place - places[node.parent] : 0,
                               record_set_add(labels, &label));
    }
}

static int by_place(const void *left, const void *right, void *data)
{
    const uint32_t *places = data;
    uint32_t a = places[((const ProfileEntry *)left)->node];
    uint32_t b = places[((const ProfileEntry *)right)->node];
    return (a > b) - (a < b);
}

static void append_stacks(GString *text, const Profile *profile, uint32_t *places)
{
    g_autoptr(GArray) entries = g_array_copy(profile->entries);
    g_array_sort_with_data(entries, by_place, places);
    for (guint i = 0; i < entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(entries, ProfileEntry, i);
        g_string_append_printf(text, "%s%u,%u,%" PRId64 ",%" PRIu64, i ? "," : "",
                               places[entry->node], entry->activity, entry->amount.weight,
                               entry->amount.count);
    }
}

static json_t *labels_data(const RecordSet *labels)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < labels->count; i++) {
        const Label *label = record_set_at(labels, i);
        const char *name = printable(label->name);
        const char *shorter = short_name(name);
        json_array_append_new(list, json_pack("[isss*]", (int)label->kind, name,
                                              label->module ? printable(label->module) : "",
                                              shorter == name ? NULL : shorter));
    }
    return list;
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

static json_t *heading_data(const Heading *heading)
{
    json_t *legend = json_array();
    for (guint i = 0; i < heading->legend->len; i++) {
        const LegendItem *item = &g_array_index(heading->legend, LegendItem, i);
        json_array_append_new(legend, json_pack("{ss? ss ss}", "color", item->color, "label",
                                                item->label, "amount", printable(item->amount)));
    }
    return json_pack("{ss ss ss so}", "title", printable(heading->title), "subtitle",
                     printable(heading->subtitle), "caveats", printable(heading->caveats), "legend",
                     legend);
}

static json_t *settings_data(const Profile *profile, const FlameStyle *style,
                             const Heading *heading)
{
    const ProfileSubject *subject = &profile->subject;
    json_t *sizes = json_pack("{si si si si si}", "margin", MARGIN, "row", ROW_HEIGHT, "footer",
                              FOOTER_HEIGHT, "character", CHARACTER_WIDTH, "inset", TEXT_INSET);
    return json_pack("{ss? sb sb sb ss so so so}", "unit",
                     subject->unit ? printable(subject->unit) : NULL, "differential",
                     subject->differential, "reversed", style->reverse, "icicle", style->icicle,
                     "wakerColor", WAKER_COLOR, "sizes", sizes, "activities",
                     activity_data(style->colors), "heading", heading_data(heading));
}

static void append_json(GString *text, json_t *value)
{
    char *dumped = json_dumps(value, JSON_COMPACT);
    g_string_append(text, dumped);
    free(dumped);
    json_decref(value);
}

char *graph_data(const Profile *profile, const FlameStyle *style, const Heading *heading)
{
    g_autofree uint32_t *places = preorder_places(profile);
    g_auto(RecordSet) labels;
    record_set_init(&labels, sizeof(Label));
    GString *text = g_string_new("{\"settings\":");
    append_json(text, settings_data(profile, style, heading));
    g_string_append(text, ",\"frames\":[");
    append_frames(text, profile, places, &labels);
    g_string_append(text, "],\"stacks\":[");
    append_stacks(text, profile, places);
    g_string_append(text, "],\"labels\":");
    append_json(text, labels_data(&labels));
    return g_string_free(g_string_append_c(text, '}'), false);
}
