#include "present/legend.h"

#include "base/intern.h"

const Legend legend[CAUSE_KIND_COUNT] = {
    [CAUSE_CPU] = {"computing", "", " computing", NULL, "Making it twice as fast", "#2f74c8",
                   "#3a7fd5", STYLE_BLUE},
    [CAUSE_RUNQUEUE] = {"waiting for a CPU", "waiting for a CPU held by ", "", "waiting for a CPU",
                        "A free CPU", "#f5c02e", "#f2c53d", STYLE_YELLOW},
    [CAUSE_DISK] = {"waiting for disks", "waiting for disk ", "", "waiting for a disk",
                    "A free disk", "#d7372b", "#e5483b", STYLE_RED},
    [CAUSE_NETWORK] = {"waiting for the network", "", " waiting for the network",
                       "waiting for the network", "An instant reply", "#009e8a", "#12a390",
                       STYLE_RED},
    [CAUSE_TIMER] = {"waiting for timers", "", " sleeping on a timer", NULL, "Not sleeping",
                     "#7d8899", "#6f7b8d", STYLE_DIM},
    [CAUSE_INTERRUPT] = {"interrupts", "waiting for interrupt ", "",
                         "waiting for an interrupt that the trace does not name",
                         "Not waiting for it", "#8a55c4", "#9f6fdb", STYLE_RED},
    [CAUSE_DEVICE] = {"waiting for device threads", "waiting for the device thread ", "", NULL,
                      "An instant device", "#c2601a", "#c96f2a", STYLE_RED},
    [CAUSE_UNKNOWN] = {"of unknown cause", "of unknown cause: ", "", NULL, NULL, "#a4acb9",
                       "#626b7a", STYLE_DIM},
    [CAUSE_LOCK] = {"waiting for locks", "waiting for the lock ", "", "waiting for a lock",
                    "Not waiting for the lock", "#c2408f", "#d85aa5", STYLE_RED},
    [CAUSE_LIMIT] = {"throttled by limits", "throttled by ", "", NULL, "Lifting the limit",
                     "#8a6d1f", "#b08f35", STYLE_YELLOW},
    [CAUSE_STOPPED] = {"stopped", "", " stopped", NULL, "Not stopping it", "#44506a", "#9aa7c2",
                       STYLE_YELLOW},
};

const char *cause_in_words(CauseKind kind, const char *name)
{
    const Legend *words = &legend[kind];
    if (name == label_name(LABEL_IDLE))
        return intern_string("waking an idle CPU");
    if (name == label_name(LABEL_WAITING_FOR_WORK))
        return intern_string("idle, waiting for work");
    if (name == label_name(LABEL_CPU_QUOTA))
        return intern_string("throttled, probably by a CPU quota");
    if (!is_label(name))
        return intern_printf("%s%s%s", words->before_name, name, words->after_name);
    if (words->unnamed && (kind == CAUSE_RUNQUEUE || name == label_name(LABEL_UNNAMED)))
        return intern_string(words->unnamed);
    bool is_thread = g_str_has_prefix(name, "<tid ");
    return intern_printf("%s%.*s%s", words->before_name, (int)strlen(name) - 2, name + 1,
                         is_thread ? words->after_name : "");
}
