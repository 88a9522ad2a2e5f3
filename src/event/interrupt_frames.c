#include "event/interrupt_frames.h"

#include <glib.h>
#include <string.h>

const char *vector_entered_by(const char *function)
{
    /* Through the interrupt descriptor table, and through FRED. */
    static const char *const entries[] = {"asm_sysvec_", "fred_sysvec_"};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        if (g_str_has_prefix(function, entries[i]))
            return function + strlen(entries[i]);
    }
    bool device =
        strcmp(function, "asm_common_interrupt") == 0 || strcmp(function, "common_interrupt") == 0;
    return device ? "common_interrupt" : NULL;
}

bool returns_to_task(const char *function)
{
    static const char *const prefixes[] = {
        "irqentry_exit",       "exit_to_user_mode", "exit_to_usermode", "prepare_exit_to_usermode",
        "arch_do_signal",      "do_notify_resume",  "get_signal",       "task_work_run",
        "preempt_schedule_irq"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    }
    return false;
}
