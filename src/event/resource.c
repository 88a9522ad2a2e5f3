#include "event/resource.h"

#include "base/intern.h"
#include "base/record_set.h"

#include <string.h>

typedef struct {
    uint64_t kind, key;
    const char *name;
} ResourceRow;

typedef struct {
    const char *call;
    ResourceId resource;
    uint16_t kind, timed;
} SiteRow;

struct ResourceTable {
    RecordSet resources, sites; /* row 0 of each is all zero */
    GArray *peers;              /* int32_t, by ResourceId */
    const char *(*filter)(ResourceKind kind, const char *name);
};

ResourceTable *resource_table_new(void)
{
    ResourceTable *table = g_new0(ResourceTable, 1);
    record_set_init(&table->resources, sizeof(ResourceRow));
    record_set_init(&table->sites, sizeof(SiteRow));
    table->peers = g_array_new(false, true, sizeof(int32_t));
    resource_add(table, &(Resource){0});
    wait_site_add(table, &(WaitSite){0});
    return table;
}

void resource_table_free(ResourceTable *table)
{
    record_set_clear(&table->resources);
    record_set_clear(&table->sites);
    g_array_unref(table->peers);
    g_free(table);
}

void resource_table_filter_names(ResourceTable *table,
                                 const char *(*filter)(ResourceKind kind, const char *name))
{
    table->filter = filter;
}

ResourceId resource_add(ResourceTable *table, const Resource *resource)
{
    ResourceRow row = {resource->kind, resource->key, resource->name};
    if (table->filter)
        row.name = table->filter(resource->kind, resource->name);
    ResourceId id = record_set_add(&table->resources, &row);
    if (id == table->peers->len)
        g_array_set_size(table->peers, id + 1);
    if (id && resource->peer_pid)
        g_array_index(table->peers, int32_t, id) = resource->peer_pid;
    return id;
}

Resource resource_at(const ResourceTable *table, ResourceId id)
{
    const ResourceRow *row = record_set_at(&table->resources, id);
    return (Resource){(ResourceKind)row->kind, row->key, row->name,
                      g_array_index(table->peers, int32_t, id)};
}

uint32_t resource_count(const ResourceTable *table)
{
    return table->resources.count;
}

WaitSiteId wait_site_add(ResourceTable *table, const WaitSite *site)
{
    return record_set_add(&table->sites,
                          &(SiteRow){site->call, site->resource, site->kind, site->timed});
}

WaitSite wait_site_at(const ResourceTable *table, WaitSiteId id)
{
    const SiteRow *row = record_set_at(&table->sites, id);
    return (WaitSite){row->kind, row->call, row->resource, row->timed};
}

uint32_t wait_site_count(const ResourceTable *table)
{
    return table->sites.count;
}

const char *resource_stable_name(const char *name)
{
    const char *inode = strstr(name, ":[");
    const char *number = inode ? inode : strstr(name, " 0x");
    return number && name[0] != '/' ? intern(name, (size_t)(number - name)) : name;
}

const char *resource_kind_name(ResourceKind kind)
{
    static const char *const names[RESOURCE_KIND_COUNT] = {
        "none", "file", "socket", "pipe", "lock", "child", "memory", "cgroup", "device"};
    return names[kind];
}

const char *wait_kind_name(WaitKind kind)
{
    static const char *const names[WAIT_KIND_COUNT] = {
        "unknown", "sleep",   "lock",  "condition",  "poll",  "read",    "write",  "sync",
        "accept",  "connect", "child", "page-fault", "limit", "stopped", "signal", "other"};
    return names[kind];
}
