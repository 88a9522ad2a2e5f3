#include "query/place_changes.h"

#include "base/intern.h"
#include "base/keyed_array.h"

static void add_place(KeyedArray *places, const char *kind, const char *name, int64_t ns)
{
    Place *place = keyed_array_get(places, Place, ((const char *[]){intern_string(kind), name}));
    *place = (Place){intern_string(kind), name, {place->ns[0] + ns}};
}

static void add_resource(KeyedArray *places, const WaitGraph *graph, WaitSiteId site, int64_t ns)
{
    Resource resource = graph_resource(graph, site);
    if (resource.name && graph_site(graph, site).kind != WAIT_CONDITION)
        add_place(places, resource_kind_name(resource.kind), resource_stable_name(resource.name),
                  ns);
}

GArray *places_of(const Blame *blame)
{
    const WaitGraph *graph = blame->graph;
    g_auto(KeyedArray) places;
    keyed_array_init(&places, sizeof(const char *[2]), sizeof(Place));
    for (guint i = 0; i < blame->entries->len; i++) {
        const BlameEntry *entry = &g_array_index(blame->entries, BlameEntry, i);
        add_resource(&places, graph, entry->cause.site, entry->ns);
        if (graph_resource(graph, entry->via_site).name !=
            graph_resource(graph, entry->cause.site).name)
            add_resource(&places, graph, entry->via_site, entry->ns);
        if (entry->part->code.function)
            add_place(&places, FUNCTION_PLACE, entry->part->code.function, entry->ns);
    }
    return g_array_copy(places.values);
}

/* Two runs often have their files in different folders. */
static const char *last_component(const Place *place)
{
    const char *slash = strrchr(place->name, '/');
    return place->name[0] == '/' && slash[1] && !strchr(place->name, ' ') ? intern_string(slash + 1)
                                                                          : place->name;
}

static int largest_change_first(const void *left, const void *right)
{
    const Place *a = left;
    const Place *b = right;
    int64_t difference = ABS(b->ns[1] - b->ns[0]) - ABS(a->ns[1] - a->ns[0]);
    return (difference > 0) - (difference < 0);
}

GArray *match_places(const GArray *before, const GArray *after)
{
    g_auto(KeyedArray) matched;
    keyed_array_init(&matched, sizeof(const char *[2]), sizeof(Place));
    for (int side = 0; side < 2; side++) {
        const GArray *places = side ? after : before;
        for (guint i = 0; i < places->len; i++) {
            const Place *place = &g_array_index(places, Place, i);
            const char *key = last_component(place);
            Place *both = keyed_array_get(&matched, Place, ((const char *[]){place->kind, key}));
            both->kind = place->kind;
            both->name = !both->name || both->name == place->name ? place->name : key;
            both->ns[side] += place->ns[0];
        }
    }
    GArray *changes = g_array_copy(matched.values);
    g_array_sort(changes, largest_change_first);
    return changes;
}
