#include "formats/perfetto/ftrace_fields.h"

#include "formats/perfetto/schema.h"
#include "formats/tracepoint/table.h"

typedef struct {
    const char *name, *vector_name;
    const TracepointType *type;   /* NULL if it is only counted */
    uint32_t numbers[MAX_FIELDS]; /* of the type's fields; 0 for one that it lacks */
    uint64_t count;
} Layout;

struct FtraceLayouts {
    GHashTable *by_number, *by_name;
};

/* The commonest of the hundreds that are only counted. The rest go by their numbers. */
// clang-format off
static const char *const counted_names[] = {
    [11] = "cpu_frequency", [13] = "cpu_idle", [16] = "clock_set_rate", [23] = "ipi_raise",
    [26] = "softirq_raise", [46] = "mm_vmscan_direct_reclaim_begin",
    [47] = "mm_vmscan_direct_reclaim_end", [57] = "workqueue_execute_end",
    [58] = "workqueue_execute_start", [50] = "binder_transaction",
    [51] = "binder_transaction_received", [113] = "suspend_resume", [126] = "block_rq_insert",
    [240] = "sched_process_free", [242] = "sched_process_wait",
    [323] = "binder_transaction_alloc_buf", [326] = "oom_score_adj_update", [329] = "sys_enter",
    [330] = "sys_exit", [332] = "gpu_frequency", [313] = "rss_stat", [399] = "kvm_userspace_exit",
    [52] = "binder_set_priority", [67] = "cgroup_attach_task", [320] = "clk_enable",
    [321] = "clk_disable", [353] = "sched_pi_setprio", [414] = "dma_fence_init",
    [416] = "dma_fence_signaled", [417] = "dma_fence_wait_start", [418] = "dma_fence_wait_end",
    [551] = "hrtimer_start", [552] = "hrtimer_cancel",
};
// clang-format on

FtraceLayouts *ftrace_layouts_new(void)
{
    FtraceLayouts *layouts = g_new(FtraceLayouts, 1);
    *layouts = (FtraceLayouts){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                               g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return layouts;
}

void ftrace_layouts_free(FtraceLayouts *layouts)
{
    g_hash_table_unref(layouts->by_number);
    g_hash_table_unref(layouts->by_name);
    g_free(layouts);
}

static Layout *add_layout(GHashTable *table, void *key, const char *name,
                          const TracepointType *type)
{
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){name, tracepoint_vector_name(name), type};
    g_hash_table_insert(table, key, layout);
    return layout;
}

/* -1 if the type has no such field. */
static int field_named(const TracepointType *type, Cursor name)
{
    size_t length = cursor_left(&name);
    for (int i = 0; type && length && i < MAX_FIELDS && type->fields[i].name; i++) {
        const FieldSpec *spec = &type->fields[i];
        if (spec->presence != FIELD_PRINTED && strlen(spec->name) == length &&
            memcmp(spec->name, name.at, length) == 0)
            return i;
    }
    return -1;
}

void ftrace_layouts_describe(FtraceLayouts *layouts, Cursor descriptor)
{
    void *key = GUINT_TO_POINTER(wire_number(descriptor, DESCRIPTOR_NUMBER));
    Cursor message = wire_bytes(descriptor, DESCRIPTOR_MESSAGE);
    if (g_hash_table_contains(layouts->by_number, key))
        return;
    const char *name = wire_string(message, GENERIC_NAME);
    if (!name)
        return;
    Layout *layout = add_layout(layouts->by_number, key, name, tracepoint_type_named(NULL, name));
    for (WireField field; wire_find(&message, GENERIC_FIELD, &field);) {
        int index = field_named(layout->type, wire_bytes(field.bytes, GENERIC_NAME));
        if (index >= 0)
            layout->numbers[index] = wire_number(field.bytes, DESCRIPTOR_FIELD_NUMBER);
    }
}

static Layout *layout_numbered(FtraceLayouts *layouts, uint32_t number)
{
    Layout *layout = g_hash_table_lookup(layouts->by_number, GUINT_TO_POINTER(number));
    if (layout)
        return layout;
    const TracepointType *type = tracepoint_type_of_perfetto(number);
    const char *name = number < G_N_ELEMENTS(counted_names) ? counted_names[number] : NULL;
    name = type ? type->name : name;
    layout =
        add_layout(layouts->by_number, GUINT_TO_POINTER(number),
                   name ? intern_string(name) : intern_printf("ftrace_event_%u", number), type);
    for (int i = 0; type && i < MAX_FIELDS; i++)
        layout->numbers[i] = type->fields[i].perfetto;
    return layout;
}

static Layout *layout_named(FtraceLayouts *layouts, const char *name)
{
    Layout *layout = g_hash_table_lookup(layouts->by_name, name);
    return layout ? layout
                  : add_layout(layouts->by_name, (char *)name, name,
                               tracepoint_type_named(NULL, name));
}

static void report_counts(GHashTable *table, Trace *trace)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);)
        trace_count_events(trace, ((Layout *)value)->name, ((Layout *)value)->count);
}

void ftrace_layouts_report(const FtraceLayouts *layouts, Trace *trace)
{
    report_counts(layouts->by_number, trace);
    report_counts(layouts->by_name, trace);
}

static FieldValue value_of(const WireField *field, ValueType type, GHashTable *symbols)
{
    if (type == VALUE_FUNCTION) {
        const char *name =
            symbols ? g_hash_table_lookup(symbols, GSIZE_TO_POINTER(field->value)) : NULL;
        return (FieldValue){name != NULL, name ? strlen(name) : 0, name};
    }
    if (type >= VALUE_COMM)
        return (FieldValue){field->is_bytes, cursor_left(&field->bytes),
                            (const char *)field->bytes.at};
    return (FieldValue){true, .number = type == VALUE_DEVICE ? device_from_user_space(field->value)
                                                             : (int64_t)field->value};
}

/* A writer may leave out a field that is 0. */
static bool get_numbered(const Layout *layout, Cursor payload, GHashTable *symbols, Fields *fields)
{
    const FieldSpec *specs = layout->type->fields;
    for (int i = 0; i < MAX_FIELDS; i++)
        fields->values[i].present = layout->numbers[i] && specs[i].presence == FIELD_REQUIRED;
    for (WireField field; wire_next(&payload, &field);) {
        for (int i = 0; i < MAX_FIELDS; i++) {
            if (layout->numbers[i] == field.number)
                fields->values[i] = value_of(&field, specs[i].type, symbols);
        }
    }
    return !payload.overrun;
}

static bool get_named(const Layout *layout, Cursor payload, GHashTable *symbols, Fields *fields)
{
    for (WireField entry; wire_find(&payload, GENERIC_FIELD, &entry);) {
        int index = field_named(layout->type, wire_bytes(entry.bytes, GENERIC_NAME));
        for (WireField field; index >= 0 && wire_next(&entry.bytes, &field);) {
            if (field.number >= GENERIC_TEXT && field.number <= GENERIC_UINT)
                fields->values[index] = value_of(&field, layout->type->fields[index].type, symbols);
        }
    }
    return !payload.overrun;
}

static bool is_sound(const TracepointType *type, const Fields *fields)
{
    for (int i = 0; i < MAX_FIELDS && type->fields[i].name; i++) {
        if ((type->fields[i].presence == FIELD_REQUIRED && !field_has(fields, i)) ||
            (type->fields[i].type == VALUE_TID && (uint64_t)field_number(fields, i) >= MAX_TID))
            return false;
    }
    return true;
}

Decoded ftrace_event_decode(FtraceLayouts *layouts, Cursor message, GHashTable *symbols,
                            Event *event)
{
    WireField payload = {0};
    for (WireField field; wire_next(&message, &field);) {
        if (field.is_bytes)
            payload = field;
        else if (field.number == FTRACE_PID)
            event->tid = field.value < MAX_TID ? (int32_t)field.value : NO_TID;
        else if (field.number == FTRACE_FLAGS)
            event->context = context_from_flags(field.value);
    }
    bool generic = payload.number == FTRACE_GENERIC;
    const char *name = generic ? wire_string(payload.bytes, GENERIC_NAME) : NULL;
    if (message.overrun || (generic && !name))
        return DECODED_DAMAGE;
    if (!payload.number)
        return DECODED_NOTHING;
    Layout *layout =
        generic ? layout_named(layouts, name) : layout_numbered(layouts, payload.number);
    layout->count++;
    if (!layout->type)
        return DECODED_NOTHING;
    Fields fields = {.vector_name = layout->vector_name};
    if (!(generic ? get_named : get_numbered)(layout, payload.bytes, symbols, &fields) ||
        !is_sound(layout->type, &fields))
        return DECODED_DAMAGE;
    event->kind = layout->type->kind;
    return layout->type->decode(&fields, event) ? DECODED_EVENT : DECODED_NOTHING;
}
