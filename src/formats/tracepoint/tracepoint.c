#include "formats/tracepoint/tracepoint.h"

#include "base/intern.h"
#include "formats/tracepoint/decoder.h"

enum { FLAG_HARDIRQ = 0x08, FLAG_SOFTIRQ = 0x10, FLAG_NMI = 0x40 };
enum { STACK_CALLERS, STACK_DEPTH_OR_TGID };

static const Decoder kernel_stack = {"ftrace", "kernel_stack", .fields = {"caller", "?size"}};
static const Decoder user_stack = {"ftrace", "user_stack", .fields = {"caller", "?tgid"}};

static void tracepoint_free(void *data)
{
    Tracepoint *tracepoint = data;
    if (!tracepoint)
        return;
    for (int i = 0; tracepoint->layout && i < MAX_NAME_TABLES; i++)
        g_clear_pointer(&tracepoint->layout->names[i], g_array_unref);
    g_free(tracepoint->layout);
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

static bool decodes(const Decoder *decoder, const Tracepoint *tracepoint)
{
    return strcmp(decoder->system, tracepoint->system) == 0 &&
           g_pattern_match_simple(decoder->name, tracepoint->name);
}

static const Decoder *find_decoder(const Tracepoint *tracepoint)
{
    static const Decoder *const tables[] = {sched_decoders, interrupt_decoders, block_decoders,
                                            kvm_decoders};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        for (const Decoder *decoder = tables[i]; decoder->system; decoder++) {
            if (decodes(decoder, tracepoint))
                return decoder;
        }
    }
    if (decodes(&kernel_stack, tracepoint))
        return &kernel_stack;
    return decodes(&user_stack, tracepoint) ? &user_stack : NULL;
}

static TracepointRole role_of(const Decoder *decoder)
{
    if (decoder == &kernel_stack)
        return TRACEPOINT_KERNEL_STACK;
    if (decoder == &user_stack)
        return TRACEPOINT_USER_STACK;
    return decoder ? TRACEPOINT_DECODED : TRACEPOINT_COUNTED;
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
    tracepoint->decoder = find_decoder(tracepoint);
    tracepoint->role = role_of(tracepoint->decoder);
    if (tracepoint->decoder)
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

static Field place_field(Layout *layout, const Description *description, const char *name)
{
    bool optional = name[0] == '?';
    Field field = description_field(description, name + optional);
    layout->usable &= field.present || optional;
    layout->min_size = MAX(layout->min_size, field.offset + field.size);
    return field;
}

static Layout *make_layout(const Tracepoints *set, const Tracepoint *tracepoint)
{
    const Decoder *decoder = tracepoint->decoder;
    g_autoptr(Description) description = description_parse(tracepoint->description);
    Layout *layout = g_new0(Layout, 1);
    layout->usable = true;
    layout->pid = place_field(layout, description, "common_pid");
    layout->flags = place_field(layout, description, "?common_flags");
    /* A stack's array is as long as its record, whatever size it is declared with. */
    int first = tracepoint->role == TRACEPOINT_DECODED ? 0 : STACK_CALLERS + 1;
    if (first)
        layout->fields[STACK_CALLERS] = description_field(description, decoder->fields[0]);
    for (int i = first; i < MAX_DECODED_FIELDS && decoder->fields[i]; i++)
        layout->fields[i] = place_field(layout, description, decoder->fields[i]);
    for (int i = 0; i < MAX_NAME_TABLES && decoder->printer; i++)
        layout->names[i] = description_names(description, decoder->printer, i);
    const char *suffix = strrchr(tracepoint->name, '_');
    layout->vector_name = intern(tracepoint->name, suffix ? suffix - tracepoint->name : 0);
    if (!layout->usable)
        trace_warn(set->trace,
                   "the format description of %s lacks a field, so its events are skipped",
                   tracepoint->name);
    return layout;
}

static bool open_record(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *bytes, size_t size,
                        Record *record)
{
    if (G_UNLIKELY(!tracepoint->layout))
        tracepoint->layout = make_layout(set, tracepoint);
    *record = (Record){bytes, size, tracepoint->layout, set};
    if (G_LIKELY(record->layout->usable && size >= record->layout->min_size))
        return true;
    set->trace->quality.malformed++;
    return false;
}

static Context context_of(const Record *record)
{
    int64_t flags = field_number(record, &record->layout->flags);
    if (flags & (FLAG_HARDIRQ | FLAG_NMI))
        return CONTEXT_HARDIRQ;
    if (flags & FLAG_SOFTIRQ)
        return CONTEXT_SOFTIRQ;
    return record->layout->flags.present ? CONTEXT_TASK : CONTEXT_UNKNOWN;
}

static int32_t current_tid(const Record *record)
{
    int64_t tid = field_number(record, &record->layout->pid);
    return tid >= 0 && tid < MAX_TID ? (int32_t)tid : NO_TID;
}

bool tracepoint_decode(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record, size_t size,
                       Event *event)
{
    Record opened;
    if (tracepoint->role != TRACEPOINT_DECODED ||
        !open_record(set, tracepoint, record, size, &opened))
        return false;
    event->kind = tracepoint->decoder->kind;
    event->tid = current_tid(&opened);
    event->context = context_of(&opened);
    return tracepoint->decoder->decode(&opened, event);
}

bool tracepoint_decode_stack(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record,
                             size_t size, StackRecord *stack)
{
    Record opened;
    if (!open_record(set, tracepoint, record, size, &opened) || !record_has(&opened, STACK_CALLERS))
        return false;
    bool user = tracepoint->role == TRACEPOINT_USER_STACK;
    int64_t depth_or_tgid = record_number(&opened, STACK_DEPTH_OR_TGID);
    int64_t limit = MAX_STACK_DEPTH;
    if (!user && record_has(&opened, STACK_DEPTH_OR_TGID))
        limit = MIN(limit, depth_or_tgid);
    stack->tid = current_tid(&opened);
    stack->tgid = user && depth_or_tgid > 0 && depth_or_tgid < MAX_TID ? depth_or_tgid : 0;
    stack->context = context_of(&opened);

    Cursor callers = cursor_over(record, size, set->swapped);
    cursor_take(&callers, opened.layout->fields[STACK_CALLERS].offset);
    uint64_t terminator = set->long_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (stack->depth = 0; stack->depth < limit; stack->depth++) {
        uint64_t address = set->long_size == 4 ? cursor_u32(&callers) : cursor_u64(&callers);
        if (address == 0 || address == terminator)
            break;
        stack->addresses[stack->depth] = address;
    }
    return true;
}
