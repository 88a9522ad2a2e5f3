/* The tracepoints that bracket interrupts, soft interrupts and timers. */
#include "formats/tracepoint/table.h"

static bool set_irq(Event *event, IrqKind kind, int64_t number, const char *name)
{
    event->irq.kind = kind;
    event->irq.number = (int32_t)number;
    event->irq.name = name;
    return true;
}

static bool decode_device(const Fields *fields, Event *event)
{
    enum { IRQ, NAME };
    return set_irq(event, IRQ_DEVICE, field_number(fields, IRQ), field_string(fields, NAME));
}

static bool decode_soft(const Fields *fields, Event *event)
{
    return set_irq(event, IRQ_SOFT, field_number(fields, 0), NULL);
}

/* Text has no subsystems, so the field is what tells irq_vectors from other entries and exits. */
static bool decode_vector(const Fields *fields, Event *event)
{
    return field_has(fields, 0) &&
           set_irq(event, IRQ_VECTOR, field_number(fields, 0), fields->vector_name);
}

static bool decode_ipi(const Fields *fields, Event *event)
{
    return set_irq(event, IRQ_VECTOR, 0,
                   field_has(fields, 0) ? field_string(fields, 0) : fields->vector_name);
}

static bool decode_hrtimer(const Fields *fields, Event *event)
{
    return set_irq(event, IRQ_HRTIMER, 0, field_string(fields, 0));
}

static bool decode_timer(const Fields *fields, Event *event)
{
    return set_irq(event, IRQ_TIMER, 0, field_string(fields, 0));
}

// clang-format off
#define SOFTIRQ_FIELDS {{"vec", VALUE_NUMBER, 1}}
#define VECTOR_FIELDS {{"vector", VALUE_NUMBER, 1, FIELD_OPTIONAL}}
#define IPI_FIELDS {{"reason", VALUE_CONSTANT, 1, FIELD_OPTIONAL}}, {"({reason+})", "reason={reason}"}
#define TIMER_FIELDS {{"function", VALUE_FUNCTION, 3, FIELD_OPTIONAL}}

const TracepointType interrupt_tracepoints[] = {
    {"irq", "irq_handler_entry", 36, EVENT_IRQ_ENTRY, decode_device,
     {{"irq", VALUE_NUMBER, 1}, {"name", VALUE_TEXT, 2, FIELD_OPTIONAL}},
     {"irq={irq} name={name}"}},
    {"irq", "irq_handler_exit", 37, EVENT_IRQ_EXIT, decode_device, {{"irq", VALUE_NUMBER, 1}}},
    {"irq", "softirq_entry", 24, EVENT_IRQ_ENTRY, decode_soft, SOFTIRQ_FIELDS},
    {"irq", "softirq_exit", 25, EVENT_IRQ_EXIT, decode_soft, SOFTIRQ_FIELDS},
    {"ipi", "ipi_entry", 21, EVENT_IRQ_ENTRY, decode_ipi, IPI_FIELDS},
    {"ipi", "ipi_exit", 22, EVENT_IRQ_EXIT, decode_ipi, IPI_FIELDS},
    {"timer", "hrtimer_expire_entry", 553, EVENT_IRQ_ENTRY, decode_hrtimer, TIMER_FIELDS},
    {"timer", "hrtimer_expire_exit", 554, EVENT_IRQ_EXIT, decode_hrtimer},
    {"timer", "timer_expire_entry", 557, EVENT_IRQ_ENTRY, decode_timer, TIMER_FIELDS},
    {"timer", "timer_expire_exit", 558, EVENT_IRQ_EXIT, decode_timer},
    {"irq_vectors", "local_timer_entry", 559, EVENT_IRQ_ENTRY, decode_vector, VECTOR_FIELDS},
    {"irq_vectors", "local_timer_exit", 560, EVENT_IRQ_EXIT, decode_vector, VECTOR_FIELDS},
    {"irq_vectors", "*_entry", 0, EVENT_IRQ_ENTRY, decode_vector, VECTOR_FIELDS},
    {"irq_vectors", "*_exit", 0, EVENT_IRQ_EXIT, decode_vector, VECTOR_FIELDS},
    {0},
};
// clang-format on
