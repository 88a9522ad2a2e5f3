#include "present/flame/heading.h"

#include "base/intern.h"
#include "base/units.h"

#include <inttypes.h>

char *format_weight(const Profile *profile, int64_t weight)
{
    const char *unit = profile->subject.unit;
    return unit ? g_strdup_printf("%" PRId64 " %s", weight, unit)
                : g_strdup(format_duration(weight).text);
}

static const char *default_title(const ProfileSubject *subject)
{
    static const char *const times[] = {[PROFILE_ON] = "On-CPU time",
                                        [PROFILE_OFF] = "Off-CPU time",
                                        [PROFILE_WALL] = "Wall-clock time"};
    const char *what = times[subject->mode];
    if (subject->unit && subject->event)
        what = intern_printf("Samples of %s", subject->event);
    else if (subject->unit)
        what = subject->mode == PROFILE_OFF ? "Off-CPU stacks" : "Stacks";
    return intern_printf("%s%s%s%s%s", what, subject->critical ? " on the critical path" : "",
                         subject->focus ? " of " : "", subject->focus ? subject->focus : "",
                         subject->differential ? ", before and after" : "");
}

static char *subtitle_of(const ProfileSubject *subject, const char *source)
{
    GString *text = g_string_new(source);
    if (subject->differential)
        g_string_append(text, " · width is the longer of each stack's two times");
    else if (!subject->unit)
        g_string_append_printf(text, " · width is time%s",
                               subject->critical ? "" : ", summed over threads");
    else if (strcmp(subject->unit, "samples") == 0)
        g_string_append(text, " · width is the number of samples, not time");
    else if (!subject->event)
        g_string_append_printf(text, " · width is in %s, as the file has it", subject->unit);
    else
        g_string_append_printf(text, " · width is %s (the samples' periods), not time",
                               subject->unit);
    if (subject->duration && !subject->differential)
        g_string_append_printf(text, " · %s traced", format_duration(subject->duration).text);
    return g_string_free(text, false);
}

static char *caveats_of(const FlameStyle *style)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; style->caveats && i < style->caveats->len; i++)
        g_string_append_printf(text, "%s%s", i ? " " : "", (const char *)style->caveats->pdata[i]);
    return g_string_free(text, false);
}

static bool has_kind(const Profile *profile, NodeKind kind)
{
    for (NodeId id = 0; id < profile->nodes.count; id++) {
        if (profile_node(profile, id).kind == kind)
            return true;
    }
    return false;
}

static void add_item(GArray *legend, LegendItem item)
{
    g_array_append_val(legend, item);
}

static GArray *legend_of(const Profile *profile, Colors colors, const Box *root)
{
    GArray *legend = g_array_new(false, false, sizeof(LegendItem));
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        int64_t weight = root->total[activity].weight;
        if (weight)
            add_item(legend,
                     (LegendItem){activity_shades(activity, colors).user, activity_label(activity),
                                  format_weight(profile, weight)});
    }
    if (has_kind(profile, NODE_WAKER))
        add_item(legend, (LegendItem){WAKER_COLOR, "Waker", g_strdup("")});
    if (has_kind(profile, NODE_KERNEL))
        add_item(legend, (LegendItem){NULL, "", g_strdup("paler frames are the kernel's")});
    return legend;
}

Heading heading_of(const Profile *profile, const FlameStyle *style, const Box *root)
{
    return (Heading){style->title ? style->title : default_title(&profile->subject),
                     subtitle_of(&profile->subject, style->source), caveats_of(style),
                     legend_of(profile, style->colors, root)};
}

void heading_clear(Heading *heading)
{
    for (guint i = 0; i < heading->legend->len; i++)
        g_free(g_array_index(heading->legend, LegendItem, i).amount);
    g_array_unref(heading->legend);
    g_free(heading->subtitle);
    g_free(heading->caveats);
}
