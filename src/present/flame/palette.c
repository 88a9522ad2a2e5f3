#include "present/flame/palette.h"

static const struct {
    const char *label, *counts;
    Shades state, hotcold; /* a difference has only the first */
} activities[ACTIVITY_COUNT] = {
    [ACTIVITY_RUNNING] = {"On CPU", "sample", {"#7fb2f0", "#b3d1f7"}, {"#f4794d", "#f8b04e"}},
    [ACTIVITY_RUNNABLE] = {"Waiting for a CPU",
                           "wait",
                           {"#f7d154", "#fae59f"},
                           {"#7fd6e3", "#b4e8ef"}},
    [ACTIVITY_PREEMPTED] = {"Preempted", "wait", {"#e9b930", "#f2d583"}, {"#5fc3d6", "#a0dce7"}},
    [ACTIVITY_IOWAIT] = {"Waiting for I/O", "wait", {"#ee7268", "#f5aba5"}, {"#8f8cf0", "#bcbaf6"}},
    [ACTIVITY_BLOCKED] = {"Blocked", "wait", {"#f08f96", "#f7c0c4"}, {"#a9a0ee", "#cdc7f5"}},
    [ACTIVITY_SLEEP] = {"Asleep", "wait", {"#bdc1c7", "#dadce0"}, {"#82aaf0", "#b5cdf6"}},
    [ACTIVITY_UNKNOWN] = {"Unknown", NULL, {"url(#hatch)", "url(#hatch)"}},
    [ACTIVITY_UNCHANGED] = {"In both", NULL, {"#cfd2d7", "#e1e3e6"}},
    [ACTIVITY_ADDED] = {"More after", NULL, {"#ee7268", "#f5aba5"}},
    [ACTIVITY_REMOVED] = {"Less after", NULL, {"#7fb2f0", "#b3d1f7"}},
};

Shades activity_shades(Activity activity, Colors colors)
{
    bool hotcold = colors == COLORS_HOTCOLD && activities[activity].hotcold.user;
    return hotcold ? activities[activity].hotcold : activities[activity].state;
}

const char *activity_label(Activity activity)
{
    return activities[activity].label;
}

const char *activity_counts(Activity activity)
{
    return activities[activity].counts;
}
