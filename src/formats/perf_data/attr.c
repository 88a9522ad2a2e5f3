#include "formats/perf_data/attr.h"

#include "base/intern.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum { MAX_ATTRS = 1 << 16, MAX_IDS = 1 << 22 };

void attrs_init(Attrs *attrs)
{
    *attrs = (Attrs){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(NULL, NULL)};
}

void attrs_clear(Attrs *attrs)
{
    g_ptr_array_unref(attrs->all);
    g_hash_table_unref(attrs->by_id);
}

/* A big-endian compiler fills each byte of a bit-field from the top. */
static bool flag_is_set(const uint8_t *flags, unsigned flag, bool swapped)
{
    bool big_endian = swapped != (G_BYTE_ORDER == G_BIG_ENDIAN);
    return flags[flag / 8] >> (big_endian ? 7 - flag % 8 : flag % 8) & 1;
}

/* Fields only ever get added, and those past an old attr's end are rightly read as zeros. */
static Attr parse_attr(Cursor bytes)
{
    enum { FLAG_FREQUENCY = 10, FLAG_ENABLE_ON_EXEC = 12, FLAG_SAMPLE_ID_ALL = 18 };
    enum { WAKEUP_AND_BREAKPOINT = 24, USER_STACK_TO_AUX_WATERMARK = 20 };
    Attr attr = {.source = -1};
    attr.type = cursor_u32(&bytes);
    cursor_u32(&bytes); /* its size */
    attr.config = cursor_u64(&bytes);
    attr.period_or_frequency = cursor_u64(&bytes);
    attr.sample_type = cursor_u64(&bytes);
    attr.read_format = cursor_u64(&bytes);
    uint8_t flags[8];
    cursor_copy(&bytes, flags, sizeof flags);
    attr.by_frequency = flag_is_set(flags, FLAG_FREQUENCY, bytes.swapped);
    attr.enable_on_exec = flag_is_set(flags, FLAG_ENABLE_ON_EXEC, bytes.swapped);
    attr.sample_id_all = flag_is_set(flags, FLAG_SAMPLE_ID_ALL, bytes.swapped);
    cursor_take(&bytes, WAKEUP_AND_BREAKPOINT);
    attr.branch_sample_type = cursor_u64(&bytes);
    attr.user_registers = cursor_u64(&bytes);
    cursor_take(&bytes, USER_STACK_TO_AUX_WATERMARK);
    uint16_t max_stack = cursor_u16(&bytes);
    attr.max_stack = max_stack ? max_stack : PERF_MAX_STACK_DEPTH;
    return attr;
}

bool attrs_add_id(Attrs *attrs, Attr *attr, uint64_t id)
{
    if (g_hash_table_size(attrs->by_id) == MAX_IDS)
        return false;
    g_hash_table_insert(attrs->by_id, GSIZE_TO_POINTER(id), attr);
    attrs->quick[id % QUICK_IDS].id = id;
    attrs->quick[id % QUICK_IDS].attr = attr;
    return true;
}

bool attrs_add(Attrs *attrs, Cursor attr, Cursor ids)
{
    if (attrs->all->len == MAX_ATTRS)
        return false;
    Attr *added = g_new(Attr, 1);
    *added = parse_attr(attr);
    g_ptr_array_add(attrs->all, added);
    while (cursor_left(&ids) >= sizeof(uint64_t)) {
        if (!attrs_add_id(attrs, added, cursor_u64(&ids)))
            return false;
    }
    return true;
}

Attr *attrs_find(const Attrs *attrs, uint64_t id)
{
    if (attrs->quick[id % QUICK_IDS].id == id && id)
        return attrs->quick[id % QUICK_IDS].attr;
    return g_hash_table_lookup(attrs->by_id, GSIZE_TO_POINTER(id));
}

bool attr_is_software(const Attr *attr, uint64_t config)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

const char *attr_default_name(const Attr *attr)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    if (attr->tracepoint)
        return intern_printf("%s:%s", attr->tracepoint->system, attr->tracepoint->name);
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < G_N_ELEMENTS(hardware))
        return intern_string(hardware[attr->config]);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
        return intern_string(software[attr->config]);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return intern_printf("tracepoint-%" PRIu64, attr->config);
    return intern_printf("event-%" PRIu32 "-0x%" PRIx64, attr->type, attr->config);
}
