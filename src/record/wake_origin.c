#include "record/wake_origin.h"

#include "base/intern.h"
#include "event/interrupt_frames.h"
#include "event/softirq.h"

typedef struct {
    WakeKind kind;
    const char *source;
} Origin;

static Origin softirq_origin(uint64_t number)
{
    Softirq softirq = softirq_numbered((int64_t)number);
    return (Origin){softirq.wakes_for, softirq_source(softirq)};
}

/* Some vectors have no tracepoint, and one that interrupts user code runs on the task's own kernel
 * stack, so that only the frames give it away. */
static const char *vector_in(const StackTable *stacks, StackId stack)
{
    for (; stack; stack = stack_caller(stacks, stack)) {
        Frame frame = stack_frame(stacks, stack);
        if (!frame.kernel || (frame.function && returns_to_task(frame.function)))
            break;
        if (frame.function && vector_entered_by(frame.function))
            return vector_entered_by(frame.function);
    }
    return NULL;
}

static Origin origin_of(const RawEvent *raw, const char *vector, Host *host, Resolver *resolver)
{
    static const char *const vectors[] = {[VECTOR_CALL_FUNCTION] = "call_function",
                                          [VECTOR_IRQ_WORK] = "irq_work",
                                          [VECTOR_IPI] = "IPI"};
    uint64_t source = raw->wake.source;
    switch (raw->wake.origin) {
    case ORIGIN_THREAD:
        return (Origin){vector ? WAKE_INTERRUPT : WAKE_THREAD, vector};
    case ORIGIN_LOOPBACK:
        return (Origin){WAKE_THREAD, "loopback"};
    case ORIGIN_DISK:
        return (Origin){WAKE_DISK, source ? host_disk_name(host, (uint32_t)source) : NULL};
    case ORIGIN_TIMER:
        return (Origin){WAKE_TIMER, resolver_kernel_function(resolver, source)};
    case ORIGIN_DEVICE:
        return (Origin){WAKE_INTERRUPT, host_irq_name(host, (uint32_t)source)};
    case ORIGIN_SOFTIRQ:
        return softirq_origin(source);
    default:
        return (Origin){WAKE_INTERRUPT, source == VECTOR_OTHER ? vector : vectors[source]};
    }
}

void name_wake_origin(Event *event, const RawEvent *raw, const StackTable *stacks, Host *host,
                      Resolver *resolver)
{
    bool may_be_vector = raw->wake.origin == ORIGIN_THREAD || raw->wake.origin == ORIGIN_VECTOR;
    const char *vector = may_be_vector ? vector_in(stacks, event->stack) : NULL;
    Origin origin = origin_of(raw, vector, host, resolver);
    event->wake.cause = origin.kind;
    event->wake.source = origin.source ? intern_string(origin.source) : NULL;
    if (origin.kind != WAKE_THREAD && event->context == CONTEXT_TASK)
        event->context = CONTEXT_HARDIRQ;
}
