#include "model/stack_clues.h"

#include "event/interrupt_frames.h"

enum { BACK_IN_TASK = 1 << 15 };

/* Prefixes, because compilers add suffixes such as .constprop.0. */
static const struct {
    const char *prefix;
    unsigned clue;
} functions[] = {
    {"io_schedule", CLUE_IO_WAIT},
    {"blk_io_schedule", CLUE_IO_WAIT},
    {"wait_for_completion_io", CLUE_IO_WAIT},
    {"do_nanosleep", CLUE_TIMED_SLEEP},
    {"msleep", CLUE_TIMED_SLEEP},
    {"usleep_range", CLUE_TIMED_SLEEP},
    {"try_to_wake_up", CLUE_WAKER},
    {"sysvec_", CLUE_HARDIRQ},
    {"do_IRQ", CLUE_HARDIRQ},
    {"apic_timer_interrupt", CLUE_HARDIRQ},
    {"handle_irq_event", CLUE_HARDIRQ},
    {"gic_handle_irq", CLUE_HARDIRQ},
    {"el1_interrupt", CLUE_HARDIRQ},
    {"el0_interrupt", CLUE_HARDIRQ},
    {"el1_irq", CLUE_HARDIRQ},
    {"el0_irq", CLUE_HARDIRQ},
    {"__do_softirq", CLUE_SOFTIRQ},
    {"handle_softirqs", CLUE_SOFTIRQ},
    {"__softirqentry_text_start", CLUE_SOFTIRQ},
    {"hrtimer_wakeup", CLUE_TIMER},
    {"hrtimer_interrupt", CLUE_TIMER},
    {"__hrtimer_run_queues", CLUE_TIMER},
    {"call_timer_fn", CLUE_TIMER},
    {"run_timer_softirq", CLUE_TIMER},
    {"blk_update_request", CLUE_DISK},
    {"blk_mq_end_request", CLUE_DISK},
    {"blk_done_softirq", CLUE_DISK},
    {"blk_complete_reqs", CLUE_DISK},
    {"virtblk_done", CLUE_DISK},
    {"nvme_irq", CLUE_DISK},
    {"net_rx_action", CLUE_RECEIVE},
    {"__dev_queue_xmit", CLUE_TRANSMIT},
    {"ip_finish_output", CLUE_TRANSMIT},
    {"ip6_finish_output", CLUE_TRANSMIT},
};

void stack_clues_init(StackClues *clues, const StackTable *stacks)
{
    *clues = (StackClues){stacks, g_array_new(false, true, sizeof(uint16_t)),
                          g_hash_table_new(NULL, NULL)};
    g_array_set_size(clues->by_stack, 1);
}

void stack_clues_clear(StackClues *clues)
{
    g_array_unref(clues->by_stack);
    g_hash_table_unref(clues->by_function);
}

static unsigned clue_of(StackClues *clues, const char *function)
{
    void *known;
    if (g_hash_table_lookup_extended(clues->by_function, function, NULL, &known))
        return GPOINTER_TO_UINT(known);
    unsigned clue = vector_entered_by(function) ? CLUE_HARDIRQ
                    : returns_to_task(function) ? BACK_IN_TASK
                                                : 0;
    for (size_t i = 0; !clue && i < G_N_ELEMENTS(functions); i++)
        clue = g_str_has_prefix(function, functions[i].prefix) ? functions[i].clue : 0;
    g_hash_table_insert(clues->by_function, (char *)function, GUINT_TO_POINTER(clue));
    return clue;
}

void stack_clues_catch_up(StackClues *clues)
{
    for (StackId stack = clues->by_stack->len; stack < stack_count(clues->stacks); stack++) {
        Frame frame = stack_frame(clues->stacks, stack);
        uint16_t all = frame.kernel && frame.function ? clue_of(clues, frame.function) : 0;
        /* What an interrupt cut into has no bearing on what the interrupt does. */
        if (all == BACK_IN_TASK)
            all = 0;
        else if (all != CLUE_HARDIRQ)
            all |= g_array_index(clues->by_stack, uint16_t, stack_caller(clues->stacks, stack));
        g_array_append_val(clues->by_stack, all);
    }
}
