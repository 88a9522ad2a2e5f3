/* The tracepoints that bracket interrupts, soft interrupts and timers. */
#include "formats/tracepoint/decoder.h"

static bool decode_device(const Record *record, Event *event)
{
    enum { IRQ, NAME };
    event->irq.kind = IRQ_DEVICE;
    event->irq.number = (int32_t)record_number(record, IRQ);
    event->irq.name = record_has(record, NAME) ? record_string(record, NAME) : NULL;
    return true;
}

static bool decode_soft(const Record *record, Event *event)
{
    event->irq.kind = IRQ_SOFT;
    event->irq.number = (int32_t)record_number(record, 0);
    return true;
}

static bool decode_vector(const Record *record, Event *event)
{
    event->irq.kind = IRQ_VECTOR;
    event->irq.name = record->layout->vector_name;
    event->irq.number = (int32_t)record_number(record, 0);
    return true;
}

/* Some kernels declare pointers as signed. */
static uint64_t record_address(const Record *record, int field)
{
    uint64_t address = record_number(record, field);
    return record->layout->fields[field].size == 4 ? (uint32_t)address : address;
}

static bool decode_ipi(const Record *record, Event *event)
{
    uint64_t reason = record_address(record, 0);
    const char *name = g_hash_table_lookup(record->set->strings, &reason);
    event->irq.kind = IRQ_VECTOR;
    event->irq.name = name ? name : record->layout->vector_name;
    return true;
}

static const char *timer_function(const Record *record)
{
    uint64_t address = record_address(record, 0);
    return address ? symbols_kernel_function(record->set->symbols, address) : NULL;
}

static bool decode_hrtimer(const Record *record, Event *event)
{
    event->irq.kind = IRQ_HRTIMER;
    event->irq.name = timer_function(record);
    return true;
}

static bool decode_timer(const Record *record, Event *event)
{
    event->irq.kind = IRQ_TIMER;
    event->irq.name = timer_function(record);
    return true;
}

const Decoder interrupt_decoders[] = {
    {"irq", "irq_handler_entry", EVENT_IRQ_ENTRY, decode_device, {"irq", "name"}},
    {"irq", "irq_handler_exit", EVENT_IRQ_EXIT, decode_device, {"irq"}},
    {"irq", "softirq_entry", EVENT_IRQ_ENTRY, decode_soft, {"vec"}},
    {"irq", "softirq_exit", EVENT_IRQ_EXIT, decode_soft, {"vec"}},
    {"irq_vectors", "*_entry", EVENT_IRQ_ENTRY, decode_vector, {"vector"}},
    {"irq_vectors", "*_exit", EVENT_IRQ_EXIT, decode_vector, {"vector"}},
    {"ipi", "ipi_entry", EVENT_IRQ_ENTRY, decode_ipi, {"reason"}},
    {"ipi", "ipi_exit", EVENT_IRQ_EXIT, decode_ipi, {"reason"}},
    {"timer", "hrtimer_expire_entry", EVENT_IRQ_ENTRY, decode_hrtimer, {"?function"}},
    {"timer", "hrtimer_expire_exit", EVENT_IRQ_EXIT, decode_hrtimer},
    {"timer", "timer_expire_entry", EVENT_IRQ_ENTRY, decode_timer, {"?function"}},
    {"timer", "timer_expire_exit", EVENT_IRQ_EXIT, decode_timer},
    {0},
};
