/* The field getter for the kernel's binary records. */
#include "formats/tracepoint/record.h"

#include "formats/tracepoint/description.h"
#include "formats/tracepoint/tracepoint.h"

enum { KNOWN_STATES = 512 };

struct Layout {
    FieldPlace pid, flags, callers;
    FieldPlace fields[MAX_FIELDS];  /* in the order of the type's fields */
    GArray *names[MAX_NAME_TABLES]; /* see Fields */
    uint32_t min_size;              /* of a record that holds all of those fields */
    bool usable;
    const char *vector_name;
    uint8_t states[KNOWN_STATES]; /* prev_state -> TaskState, filled in as they turn up */
};

/* At least `layout->min_size` bytes. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
    Layout *layout;
    const Tracepoints *set;
} Record;

static FieldPlace place_field(Layout *layout, const char *description, const FieldSpec *spec)
{
    FieldPlace place = description_field(description, spec->name);
    if (!place.present && spec->old_name)
        place = description_field(description, spec->old_name);
    layout->usable &= place.present || spec->presence != FIELD_REQUIRED;
    layout->min_size = MAX(layout->min_size, place.offset + place.size);
    return place;
}

static Layout *layout_new(const Tracepoints *set, const Tracepoint *tracepoint)
{
    const TracepointType *type = tracepoint->type;
    const char *description = tracepoint->description;
    Layout *layout = g_new0(Layout, 1);
    layout->usable = true;
    layout->pid = place_field(layout, description, &(FieldSpec){"common_pid"});
    layout->flags =
        place_field(layout, description, &(FieldSpec){"common_flags", .presence = FIELD_OPTIONAL});
    /* A stack's array is as long as its record, whatever size it is declared with. */
    layout->callers = description_field(description, "caller");
    for (int i = 0; i < MAX_FIELDS && type->fields[i].name; i++) {
        if (type->fields[i].presence != FIELD_PRINTED)
            layout->fields[i] = place_field(layout, description, &type->fields[i]);
    }
    for (int i = 0; i < MAX_NAME_TABLES && type->printer; i++)
        layout->names[i] = description_names(description, type->printer, i);
    layout->vector_name = tracepoint_vector_name(tracepoint->name);
    if (!layout->usable)
        trace_warn(set->trace,
                   "the format description of %s lacks a field, so its events are skipped",
                   tracepoint->name);
    return layout;
}

void layout_free(Layout *layout)
{
    for (int i = 0; i < MAX_NAME_TABLES; i++)
        g_clear_pointer(&layout->names[i], g_array_unref);
    g_free(layout);
}

static inline bool open_record(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *bytes,
                               size_t size, Record *record)
{
    if (G_UNLIKELY(!tracepoint->layout))
        tracepoint->layout = layout_new(set, tracepoint);
    *record = (Record){bytes, size, tracepoint->layout, set};
    if (G_LIKELY(record->layout->usable && size >= record->layout->min_size))
        return true;
    set->trace->quality.malformed++;
    return false;
}

/* 0 if the field is absent. */
__attribute__((always_inline)) static inline int64_t number_at(const Record *record,
                                                               const FieldPlace *place)
{
    Cursor at = cursor_over(record->bytes + place->offset, sizeof(uint64_t), record->set->swapped);
    if (place->size == 4)
        return place->is_signed ? (int64_t)(int32_t)cursor_u32(&at) : (int64_t)cursor_u32(&at);
    if (place->size == 8)
        return (int64_t)cursor_u64(&at);
    if (place->size == 2)
        return place->is_signed ? (int16_t)cursor_u16(&at) : cursor_u16(&at);
    return place->size == 1 ? cursor_u8(&at) : 0;
}

/* Empty if it lies outside the record. An array of no size runs to the record's end. */
static FieldValue text_at(const Record *record, const FieldPlace *place)
{
    size_t offset = place->offset;
    size_t size = place->size ? place->size : record->size - offset;
    if (place->placement != FIELD_INLINE) {
        uint32_t location = number_at(record, place);
        offset = (location & UINT16_MAX) + (place->placement == FIELD_REL_LOC ? offset + size : 0);
        size = location >> 16;
    }
    if (offset + size > record->size)
        return (FieldValue){.present = true};
    const char *text = (const char *)record->bytes + offset;
    return (FieldValue){true, strnlen(text, size), text};
}

static FieldValue text_behind(const Record *record, const FieldPlace *place, ValueType type)
{
    uint64_t address = number_at(record, place);
    if (place->size == 4) /* some kernels declare pointers as signed */
        address = (uint32_t)address;
    const char *text = NULL;
    if (type == VALUE_CONSTANT)
        text = g_hash_table_lookup(record->set->strings, &address);
    else if (address)
        text = symbols_kernel_function(record->set->symbols, address);
    return (FieldValue){text != NULL, text ? strlen(text) : 0, text};
}

static inline bool is_sound_tid(const Record *record, int64_t number)
{
    if (G_LIKELY((uint64_t)number < MAX_TID))
        return true;
    record->set->trace->quality.malformed++;
    return false;
}

static bool decode_by_table(const Record *record, const TracepointType *type, Event *event)
{
    const Layout *layout = record->layout;
    Fields fields = {.vector_name = layout->vector_name, .names = layout->names};
    for (int i = 0; i < MAX_FIELDS && type->fields[i].name; i++) {
        const FieldPlace *place = &layout->fields[i];
        ValueType value_type = type->fields[i].type;
        if (!place->present)
            continue;
        if (value_type >= VALUE_FUNCTION)
            fields.values[i] = text_behind(record, place, value_type);
        else if (value_type >= VALUE_COMM)
            fields.values[i] = text_at(record, place);
        else
            fields.values[i] = (FieldValue){true, .number = number_at(record, place)};
        if (value_type == VALUE_TID && !is_sound_tid(record, fields.values[i].number))
            return false;
    }
    return type->decode(&fields, event);
}

__attribute__((always_inline)) static inline int64_t record_number(const Record *record, int field)
{
    return number_at(record, &record->layout->fields[field]);
}

static inline bool record_tid(const Record *record, int field, int32_t *tid)
{
    int64_t number = record_number(record, field);
    *tid = (int32_t)number;
    return is_sound_tid(record, number);
}

/* A mask of the bytes before the lowest that is 0, and of 7 bits of that one. */
static inline uint64_t bytes_before_nul(uint64_t word)
{
    uint64_t nuls = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
    return (nuls - 1) & ~nuls;
}

static inline Comm record_comm(const Record *record, int field)
{
    const FieldPlace *place = &record->layout->fields[field];
    Comm comm = {{0}};
    if (G_UNLIKELY(place->placement != FIELD_INLINE || place->size != sizeof comm)) {
        FieldValue value = text_at(record, place);
        return value.length ? comm_from(value.text, value.length) : comm;
    }
    /* The kernel leaves old bytes after the NUL. Millions of names pass here, so they are cleared
     * a word at a time, with no branch. */
    uint64_t words[2];
    memcpy(words, record->bytes + place->offset, sizeof words);
    uint64_t first = bytes_before_nul(GUINT64_FROM_LE(words[0]));
    uint64_t second = bytes_before_nul(GUINT64_FROM_LE(words[1]) & UINT64_MAX >> 8);
    words[0] &= GUINT64_TO_LE(first);
    words[1] &= GUINT64_TO_LE(first == UINT64_MAX ? second & UINT64_MAX >> 8 : 0);
    memcpy(&comm, words, sizeof comm);
    return comm;
}

/* Every kernel marks preemption with a bit above the last state that it prints. */
static TaskState state_from_flags(const GArray *flags, uint64_t number)
{
    char letters[2 * 32];
    size_t length = 0;
    uint64_t printed = 0;
    for (guint i = 0; i < MIN(flags->len, sizeof letters / 2); i++) {
        NamedValue flag = g_array_index(flags, NamedValue, i);
        printed |= flag.value;
        if (number & flag.value) {
            letters[length++] = flag.name[0];
            letters[length++] = '|';
        }
    }
    if (number == 0 || printed == 0)
        return task_state_from_number(number);
    if (length == 0)
        return number > printed ? TASK_PREEMPTED : TASK_STATE_UNKNOWN;
    TaskState state = task_state_from_letters(letters, length - 1);
    return state == TASK_DEAD_OR_PARKED ? TASK_DEAD : state; /* the kernel's own x is death */
}

static TaskState decode_state(Layout *layout, uint64_t number)
{
    if (number >= KNOWN_STATES)
        return state_from_flags(layout->names[0], number);
    if (G_UNLIKELY(layout->states[number] == TASK_STATE_UNKNOWN))
        layout->states[number] = state_from_flags(layout->names[0], number);
    return layout->states[number];
}

static bool decode_switch(const Record *record, Event *event)
{
    event->change.prev_comm = record_comm(record, SWITCH_PREV_COMM);
    event->change.next_comm = record_comm(record, SWITCH_NEXT_COMM);
    event->change.prev_prio = (int16_t)record_number(record, SWITCH_PREV_PRIO);
    event->change.next_prio = (int16_t)record_number(record, SWITCH_NEXT_PRIO);
    event->change.prev_state =
        decode_state(record->layout, record_number(record, SWITCH_PREV_STATE));
    return record_tid(record, SWITCH_PREV_PID, &event->change.prev_tid) &&
           record_tid(record, SWITCH_NEXT_PID, &event->change.next_tid);
}

static bool decode_wake(const Record *record, Event *event)
{
    const FieldPlace *places = record->layout->fields;
    uint64_t cpu = record_number(record, WAKE_CPU);
    event->wake.comm = record_comm(record, WAKE_COMM);
    event->wake.prio = (int16_t)record_number(record, WAKE_PRIO);
    event->wake.target_cpu = places[WAKE_CPU].present && cpu < MAX_CPUS ? cpu : NO_CPU;
    if (places[WAKE_SUCCESS].present && !record_number(record, WAKE_SUCCESS))
        return false;
    return record_tid(record, WAKE_PID, &event->wake.tid);
}

static Context context_of(const Record *record)
{
    const FieldPlace *flags = &record->layout->flags;
    return flags->present ? context_from_flags(number_at(record, flags)) : CONTEXT_UNKNOWN;
}

static inline int32_t current_tid(const Record *record)
{
    int64_t tid = number_at(record, &record->layout->pid);
    return tid >= 0 && tid < MAX_TID ? (int32_t)tid : NO_TID;
}

bool tracepoint_decode(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record, size_t size,
                       Event *event)
{
    Record opened;
    if (tracepoint->role != TRACEPOINT_DECODED ||
        !open_record(set, tracepoint, record, size, &opened))
        return false;
    EventKind kind = tracepoint->type->kind;
    event->kind = kind;
    event->tid = current_tid(&opened);
    event->context = context_of(&opened);
    if (kind == EVENT_SWITCH)
        return decode_switch(&opened, event);
    if (kind <= EVENT_WAKEUP_NEW)
        return decode_wake(&opened, event);
    return decode_by_table(&opened, tracepoint->type, event);
}

bool tracepoint_decode_stack(Tracepoints *set, Tracepoint *tracepoint, const uint8_t *record,
                             size_t size, StackRecord *stack)
{
    Record opened;
    if (!open_record(set, tracepoint, record, size, &opened) || !opened.layout->callers.present)
        return false;
    bool user = tracepoint->role == TRACEPOINT_USER_STACK;
    int64_t depth_or_tgid = record_number(&opened, 0);
    int64_t limit = MAX_STACK_DEPTH;
    if (!user && opened.layout->fields[0].present)
        limit = MIN(limit, depth_or_tgid);
    stack->tid = current_tid(&opened);
    stack->tgid = user && depth_or_tgid > 0 && depth_or_tgid < MAX_TID ? depth_or_tgid : 0;
    stack->context = context_of(&opened);

    Cursor callers = cursor_over(record, size, set->swapped);
    cursor_take(&callers, opened.layout->callers.offset);
    uint64_t terminator = set->long_size == 4 ? UINT32_MAX : UINT64_MAX;
    for (stack->depth = 0; stack->depth < limit; stack->depth++) {
        uint64_t address = set->long_size == 4 ? cursor_u32(&callers) : cursor_u64(&callers);
        if (address == 0 || address == terminator)
            break;
        stack->addresses[stack->depth] = address;
    }
    return true;
}
