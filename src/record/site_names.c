#include "record/site_names.h"

#include "base/intern.h"
#include "event/sockets.h"
#include "record/object_names.h"
#include "record/system_calls.h"

typedef struct {
    uint32_t object; /* as in RawSite */
    ResourceKind kind;
    int32_t key, peer; /* as in Resource */
    char *name;
    ResourceId id; /* 0 until it is needed */
} Slot;

/* A busy thread waits at the same few sites over and over. */
enum { RECENT_BITS = 6 };

typedef struct {
    uint64_t raw; /* a RawSite's bits; 0 for none */
    WaitSiteId id;
} RecentSite;

struct SiteNames {
    Trace *trace;
    Resolver *resolver;
    const char *calls[RAW_MAX_CALLS]; /* interned */
    const char *cpu_limit, *io_limit;
    Slot slots[RAW_OBJECT_SLOTS];
    RecentSite recent[1 << RECENT_BITS];
};

SiteNames *site_names_new(Trace *trace, Resolver *resolver)
{
    SiteNames *names = g_new0(SiteNames, 1);
    names->trace = trace;
    names->resolver = resolver;
    for (size_t i = 0; i < RAW_MAX_CALLS; i++)
        names->calls[i] = system_calls[i].name ? intern_string(system_calls[i].name) : NULL;
    names->cpu_limit = intern_string("cpu.max");
    names->io_limit = intern_string("io.max");
    if (!trace->summary)
        trace_set_fact(trace, FACT_WAIT_SITES, "recorded");
    return names;
}

void site_names_free(SiteNames *names)
{
    for (size_t i = 0; i < RAW_OBJECT_SLOTS; i++)
        g_free(names->slots[i].name);
    g_free(names);
}

void site_names_forget_ids(SiteNames *names)
{
    for (size_t i = 0; i < RAW_OBJECT_SLOTS; i++)
        names->slots[i].id = 0;
    memset(names->recent, 0, sizeof names->recent);
}

static int32_t key_of(const RawObjectFacts *facts)
{
    if (facts->type == OBJECT_FUTEX)
        return facts->pid;
    return facts->type == OBJECT_SOCKET && facts->listening ? LISTENER_KEY : 0;
}

void site_names_describe(SiteNames *names, const RawObject *object)
{
    const RawObjectFacts *facts = &object->facts;
    bool futex = facts->type == OBJECT_FUTEX || facts->type == OBJECT_SHARED_FUTEX;
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    const char *symbol =
        futex ? resolver_variable(names->resolver, facts->pid, facts->number) : NULL;
    Slot *slot = &names->slots[object->event.site.object % RAW_OBJECT_SLOTS];
    memset(names->recent, 0, sizeof names->recent);
    g_free(slot->name);
    *slot = (Slot){.object = object->event.site.object,
                   .kind = object_kind(facts),
                   .key = key_of(facts),
                   .peer = futex ? 0 : MAX(facts->pid, 0),
                   .name = object_name(facts, symbol)};
}

static ResourceId find_resource(SiteNames *names, uint32_t object)
{
    Slot *slot = &names->slots[object % RAW_OBJECT_SLOTS];
    if (!object || slot->object != object)
        return 0;
    if (slot->id)
        return slot->id;
    G_GNUC_UNUSED g_auto(TransientScope) scope = transient_scope();
    slot->id =
        resource_add(names->trace->resources, &(Resource){slot->kind, (uint64_t)slot->key,
                                                          intern_string(slot->name), slot->peer});
    return slot->id;
}

static WaitSiteId add_site(SiteNames *names, RawSite raw)
{
    WaitSite site = {WAIT_PAGE_FAULT, NULL, find_resource(names, raw.object),
                     raw.flags & SITE_TIMED};
    if (raw.flags & (SITE_CPU_LIMIT | SITE_IO_LIMIT)) {
        site.kind = WAIT_LIMIT;
        site.call = raw.flags & SITE_CPU_LIMIT ? names->cpu_limit : names->io_limit;
    } else if (raw.flags & SITE_IN_CALL) {
        site.kind = system_calls[raw.call % RAW_MAX_CALLS].kind;
        site.call = names->calls[raw.call % RAW_MAX_CALLS];
        if (raw.flags & SITE_IS_LOCK)
            site.kind = WAIT_LOCK;
        else if (raw.flags & SITE_NO_DESCRIPTORS)
            site.kind = site.timed ? WAIT_SLEEP : WAIT_SIGNAL;
    }
    return wait_site_add(names->trace->resources, &site);
}

WaitSiteId site_names_find(SiteNames *names, RawSite raw)
{
    if (!raw.flags)
        return 0;
    RecentSite *recent = &names->recent[raw.bits * 0x9e3779b97f4a7c15U >> (64 - RECENT_BITS)];
    if (recent->raw != raw.bits)
        *recent = (RecentSite){raw.bits, add_site(names, raw)};
    return recent->id;
}
