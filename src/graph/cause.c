#include "graph/cause.h"

#include "base/intern.h"

const char *label_name(Label label)
{
    static const char *const texts[LABEL_COUNT] = {
        [LABEL_UNNAMED] = "<unnamed>",
        [LABEL_IDLE] = "<idle>",
        [LABEL_IDLE_OR_UNTRACED] = "<idle or untraced>",
        [LABEL_CPU_QUOTA] = "<probably a CPU quota>",
        [LABEL_LOST_EVENTS] = "<lost events>",
        [LABEL_BEFORE_TRACE] = "<before the trace>",
        [LABEL_NOT_STARTED] = "<not yet started>",
        [LABEL_NO_SWITCHES] = "<switches not recorded>",
        [LABEL_TIMER_OR_PROGRAM] = "<a timer or another program>",
        [LABEL_NO_WAKEUP] = "<wake-up not recorded>",
        [LABEL_STILL_WAITING] = "<still waiting at the end>",
        [LABEL_NO_WAKER] = "<waker not recorded>",
        [LABEL_WAKER_NOT_TRACED] = "<waker not traced>",
        [LABEL_SET_ASIDE] = "<set aside by its event loop>",
        [LABEL_WAITING_FOR_WORK] = "<idle, waiting for work>",
    };
    static _Thread_local const char *interned[LABEL_COUNT];
    if (G_UNLIKELY(!interned[label]))
        interned[label] = intern_string(texts[label]);
    return interned[label];
}
