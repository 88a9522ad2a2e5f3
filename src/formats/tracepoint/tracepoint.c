#include "formats/tracepoint/tracepoint.h"

#include "base/intern.h"
#include "formats/tracepoint/description.h"
#include "formats/tracepoint/record.h"

static void tracepoint_free(void *data)
{
    Tracepoint *tracepoint = data;
    if (!tracepoint)
        return;
    g_clear_pointer(&tracepoint->layout, layout_free);
    g_free(tracepoint->description);
    g_free(tracepoint);
}

Tracepoints *tracepoints_new(Trace *trace, Symbols *symbols)
{
    Tracepoints *set = g_new(Tracepoints, 1);
    *set = (Tracepoints){
        .by_id = g_ptr_array_new_with_free_func(tracepoint_free),
        .trace = trace,
        .symbols = symbols,
        .strings = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .long_size = 8,
    };
    return set;
}

void tracepoints_free(Tracepoints *set)
{
    g_ptr_array_unref(set->by_id);
    g_hash_table_unref(set->strings);
    g_free(set);
}

static void classify(Tracepoint *tracepoint)
{
    static const TracepointType kernel_stack = {.fields = {{"size", .presence = FIELD_OPTIONAL}}};
    static const TracepointType user_stack = {.fields = {{"tgid", .presence = FIELD_OPTIONAL}}};
    bool own = strcmp(tracepoint->system, "ftrace") == 0;
    if (own && strcmp(tracepoint->name, "kernel_stack") == 0) {
        tracepoint->type = &kernel_stack;
        tracepoint->role = TRACEPOINT_KERNEL_STACK;
    } else if (own && strcmp(tracepoint->name, "user_stack") == 0) {
        tracepoint->type = &user_stack;
        tracepoint->role = TRACEPOINT_USER_STACK;
    } else {
        tracepoint->type = tracepoint_type_named(tracepoint->system, tracepoint->name);
        tracepoint->role = tracepoint->type ? TRACEPOINT_DECODED : TRACEPOINT_COUNTED;
    }
}

void tracepoints_add(Tracepoints *set, const char *system, Cursor description)
{
    const char *text = (const char *)description.at;
    size_t size = cursor_left(&description);
    const char *name;
    uint16_t id;
    if (!size || !description_identify(text, size, &name, &id) || tracepoints_find(set, id))
        return;
    Tracepoint *tracepoint = g_new(Tracepoint, 1);
    *tracepoint = (Tracepoint){.system = system, .name = name};
    classify(tracepoint);
    if (tracepoint->type)
        tracepoint->description = g_strndup(text, size);
    if (id >= set->by_id->len)
        g_ptr_array_set_size(set->by_id, id + 1);
    set->by_id->pdata[id] = tracepoint;
}

void tracepoints_add_strings(Tracepoints *set, Cursor printk_formats)
{
    if (!cursor_left(&printk_formats))
        return;
    g_autofree char *text =
        g_strndup((const char *)printk_formats.at, cursor_left(&printk_formats));
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = g_ascii_strtoull(line, &line, 16);
        if (!g_str_has_prefix(line, " : \""))
            continue;
        line += strlen(" : \"");
        g_hash_table_insert(set->strings, g_memdup2(&address, sizeof address),
                            (char *)intern(line, strcspn(line, "\"")));
    }
}

void tracepoints_report_counts(const Tracepoints *set)
{
    for (guint id = 0; id < set->by_id->len; id++) {
        const Tracepoint *tracepoint = set->by_id->pdata[id];
        if (tracepoint)
            trace_count_events(set->trace, tracepoint->name, tracepoint->count);
    }
}
