/* The tracepoints that bracket interrupts, soft interrupts and timers. */
#include "formats/text/payload.h"

static bool read_number(Text *text, const char *key, IrqKind kind, Event *event)
{
    int64_t number;
    take_spaces(text);
    if (!take(text, key) || !take_integer(text, &number))
        return false;
    event->irq.kind = kind;
    event->irq.number = (int32_t)number;
    return true;
}

static bool decode_device(Text text, Event *event)
{
    if (!read_number(&text, "irq=", IRQ_DEVICE, event))
        return false;
    if (take(&text, " name="))
        event->irq.name = text_intern(text);
    return true;
}

static bool decode_soft(Text text, Event *event)
{
    return read_number(&text, "vec=", IRQ_SOFT, event);
}

/* Text has no subsystems, so the payload is what tells irq_vectors from other entries and exits. */
static bool decode_vector(Text text, Event *event)
{
    if (!read_number(&text, "vector=", IRQ_VECTOR, event))
        event->kind = EVENT_OTHER;
    return true;
}

/* "(Rescheduling interrupts)" */
static bool decode_ipi(Text text, Event *event)
{
    take_spaces(&text);
    event->irq.kind = IRQ_VECTOR;
    if (take(&text, "(") && take_last(&text, ")"))
        event->irq.name = text_intern(text);
    return true;
}

/* "function=NAME", perhaps with an offset or a module; an address where there is no symbol. */
static const char *timer_function(Text text)
{
    Text value;
    if (!find_field(text, "function=", &value))
        return NULL;
    Text name = take_word(&value);
    name.end = MIN(find_byte(name, '/'), find_byte(name, '+'));
    Text digits = name;
    uint64_t address;
    bool numeric = take_hex(&digits, &address) && text_empty(digits);
    return numeric || text_empty(name) ? NULL : text_intern(name);
}

static bool decode_any_timer(Text text, const char *key, IrqKind kind, Event *event)
{
    take_spaces(&text);
    event->irq.kind = kind;
    event->irq.name = event->kind == EVENT_IRQ_ENTRY ? timer_function(text) : NULL;
    return take(&text, key);
}

static bool decode_hrtimer(Text text, Event *event)
{
    return decode_any_timer(text, "hrtimer", IRQ_HRTIMER, event);
}

static bool decode_timer(Text text, Event *event)
{
    return decode_any_timer(text, "timer", IRQ_TIMER, event);
}

const PayloadType interrupt_payloads[] = {
    {"irq_handler_entry", EVENT_IRQ_ENTRY, decode_device},
    {"irq_handler_exit", EVENT_IRQ_EXIT, decode_device},
    {"softirq_entry", EVENT_IRQ_ENTRY, decode_soft},
    {"softirq_exit", EVENT_IRQ_EXIT, decode_soft},
    {"hrtimer_expire_entry", EVENT_IRQ_ENTRY, decode_hrtimer},
    {"hrtimer_expire_exit", EVENT_IRQ_EXIT, decode_hrtimer},
    {"timer_expire_entry", EVENT_IRQ_ENTRY, decode_timer},
    {"timer_expire_exit", EVENT_IRQ_EXIT, decode_timer},
    {"ipi_entry", EVENT_IRQ_ENTRY, decode_ipi},
    {"ipi_exit", EVENT_IRQ_EXIT, decode_ipi},
    {"*_entry", EVENT_IRQ_ENTRY, decode_vector},
    {"*_exit", EVENT_IRQ_EXIT, decode_vector},
    {0},
};
