#include "present/flame/svg.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/escape.h"
#include "present/flame/graph_data.h"

#include <inttypes.h>

extern const char flame_js[], flame_css[];

enum { LEGEND_TOP = 72, LEGEND_ROW = 20, MIN_LABEL = 3 };
#define MIN_PIXELS 0.5

typedef struct {
    FILE *out;
    const Profile *profile;
    const FlameStyle *style;
    const Layout *layout;
    const Box *root;
    double scale; /* pixels for each unit of weight */
    uint32_t rows;
    int top;
} Picture;

static void print_markup(FILE *out, const char *text)
{
    g_autofree char *escaped = escape_markup(text);
    fputs(escaped, out);
}

/* For what is ours, and valid. A CDATA section could be ended by its content. */
static void print_element(FILE *out, const char *tag, const char *attributes, const char *content)
{
    fprintf(out, "<%s%s>", tag, attributes);
    for (const char *at = content; *at; at++) {
        if (strchr("<>&", *at))
            fprintf(out, "&#%d;", *at);
        else
            putc_unlocked(*at, out);
    }
    fprintf(out, "</%s>\n", tag);
}

static char *format_weight(const Profile *profile, int64_t weight)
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
    const char *what =
        subject->unit ? intern_printf("Samples of %s", subject->event) : times[subject->mode];
    return intern_printf("%s%s%s%s%s", what, subject->critical ? " on the critical path" : "",
                         subject->focus ? " of " : "", subject->focus ? subject->focus : "",
                         subject->differential ? ", before and after" : "");
}

static char *subtitle_of(const Picture *picture)
{
    const ProfileSubject *subject = &picture->profile->subject;
    GString *text = g_string_new(picture->style->source);
    if (subject->differential)
        g_string_append(text, " · width is the longer of each stack's two times");
    else if (!subject->unit)
        g_string_append_printf(text, " · width is time%s",
                               subject->critical ? "" : ", summed over threads");
    else if (strcmp(subject->unit, "samples") == 0)
        g_string_append(text, " · width is the number of samples, not time");
    else
        g_string_append_printf(text, " · width is %s (the samples' periods), not time",
                               subject->unit);
    if (subject->duration && !subject->differential)
        g_string_append_printf(text, " · %s traced", format_duration(subject->duration).text);
    if (picture->layout->dropped)
        g_string_append_printf(text, " · the %u narrowest frames are merged into their callers",
                               picture->layout->dropped);
    return g_string_free(text, false);
}

/* Lines of text, so that the browser spaces the items whatever its font. */
typedef struct {
    GString *markup;
    int columns, y;
} Legend;

/* `color` may be NULL. */
static void add_to_legend(Legend *legend, const char *color, const char *label, const char *amount)
{
    int columns = (int)(strlen(label) + strlen(amount)) + 5;
    if (legend->columns && legend->columns + columns > GRAPH_WIDTH / CHARACTER_WIDTH) {
        *legend = (Legend){legend->markup, 0, legend->y + LEGEND_ROW};
        g_string_append_printf(legend->markup, "</text><text x=\"%d\" y=\"%d\">", MARGIN,
                               legend->y);
    }
    legend->columns += columns;
    if (color)
        g_string_append_printf(legend->markup, "<tspan class=\"swatch\" fill=\"%s\">■</tspan> %s ",
                               color, label);
    g_autofree char *escaped = escape_markup(amount);
    g_string_append_printf(legend->markup, "<tspan class=\"amount\">%s</tspan>     ", escaped);
}

static bool has_kind(const Picture *picture, NodeKind kind)
{
    for (NodeId id = 0; id < picture->profile->nodes.count; id++) {
        if (profile_node(picture->profile, id).kind == kind)
            return true;
    }
    return false;
}

static Legend make_legend(const Picture *picture)
{
    Legend legend = {g_string_new(NULL), 0, LEGEND_TOP};
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        int64_t weight = picture->root->total[activity].weight;
        g_autofree char *amount = format_weight(picture->profile, weight);
        if (weight)
            add_to_legend(&legend, activity_shades(activity, picture->style->colors).user,
                          activity_label(activity), amount);
    }
    if (has_kind(picture, NODE_WAKER))
        add_to_legend(&legend, WAKER_COLOR, "Waker", "");
    if (has_kind(picture, NODE_KERNEL))
        add_to_legend(&legend, NULL, "", "paler frames are the kernel's");
    return legend;
}

static const char *color_of(const Picture *picture, NodeKind kind, Activity activity)
{
    Shades shades = activity_shades(activity, picture->style->colors);
    return kind == NODE_WAKER ? WAKER_COLOR : kind == NODE_KERNEL ? shades.kernel : shades.user;
}

static void describe_change(GString *text, const Box *box)
{
    int64_t common = box->total[ACTIVITY_UNCHANGED].weight;
    int64_t added = box->total[ACTIVITY_ADDED].weight;
    int64_t removed = box->total[ACTIVITY_REMOVED].weight;
    g_string_append_printf(text, "%s before, %s after, %c%s",
                           format_duration(common + removed).text,
                           format_duration(common + added).text, added < removed ? '-' : '+',
                           format_duration(ABS(added - removed)).text);
}

static void describe_size(GString *text, const Picture *picture, const Box *box)
{
    Amount all = {0};
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        amount_add(&all, box->total[activity]);
    g_autofree char *weight = format_weight(picture->profile, all.weight);
    g_string_append_printf(text, "%s, %.2f%%", weight, 100 * box->width / picture->root->width);
    uint64_t samples = box->total[ACTIVITY_RUNNING].count;
    if (samples && g_strcmp0(picture->profile->subject.unit, "samples") != 0)
        g_string_append_printf(text, ", %" PRIu64 " sample%s", samples, samples == 1 ? "" : "s");
    if (all.count > samples)
        g_string_append_printf(text, ", %" PRIu64 " wait%s", all.count - samples,
                               all.count - samples == 1 ? "" : "s");
}

static void print_tooltip(const Picture *picture, const Box *box, const char *name)
{
    g_autoptr(GString) text = g_string_append(g_string_new(name), " (");
    if (picture->profile->subject.differential)
        describe_change(text, box);
    else
        describe_size(text, picture, box);
    fputs("<title>", picture->out);
    print_markup(picture->out, text->str);
    fputs(")</title>", picture->out);
}

static void print_label(const Picture *picture, const char *name, double x, int y, double width)
{
    int room = (int)((width - 2 * TEXT_INSET) / CHARACTER_WIDTH);
    if (room < MIN_LABEL)
        return;
    g_autoptr(GString) label = g_string_new(printable(name));
    if (display_width(label->str) > room) {
        const char *end = label->str;
        while ((room -= 1 + g_unichar_iswide(g_utf8_get_char(end))) > 0)
            end = g_utf8_next_char(end);
        g_string_append(g_string_truncate(label, (gsize)(end - label->str)), "…");
    }
    fprintf(picture->out, "<text x=\"%.1f\" y=\"%d\">", x + TEXT_INSET, y + ROW_HEIGHT - 6);
    print_markup(picture->out, label->str);
    fputs("</text>", picture->out);
}

static void print_rectangle(FILE *out, double x, int y, double width, const char *color)
{
    fprintf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>", x, y,
            width, ROW_HEIGHT - 1, color);
}

/* A frame that was in several states is divided among them. */
static void print_box(const Picture *picture, const Box *box)
{
    static const char *const classes[] = {"thread", "user", "kernel", "remark", "waker"};
    ProfileNode node = profile_node(picture->profile, box->node);
    uint32_t row = picture->style->icicle ? box->depth : picture->rows - 1 - box->depth;
    int y = picture->top + (int)row * ROW_HEIGHT;
    double x = MARGIN + box->left * picture->scale;
    double width = box->width * picture->scale;
    width -= width > 2 ? 0.7 : 0; /* a gap between neighbours */
    fprintf(picture->out, "<g class=\"%s\">", classes[node.kind]);
    print_tooltip(picture, box, node.name);
    print_rectangle(picture->out, x, y, width, color_of(picture, node.kind, box->main));
    double from = x;
    for (Activity activity = 0; activity < ACTIVITY_COUNT && node.kind != NODE_WAKER; activity++) {
        double part = width * (double)box->total[activity].weight / box->width;
        if (activity != box->main && part >= MIN_PIXELS)
            print_rectangle(picture->out, from, y, part, color_of(picture, node.kind, activity));
        from += part;
    }
    print_label(picture, node.name, x, y, width);
    fputs("</g>\n", picture->out);
}

static bool is_visible(const Picture *picture, const Box *box)
{
    return box->width * picture->scale >= MIN_PIXELS;
}

static void print_heading(const Picture *picture, const Legend *legend)
{
    FILE *out = picture->out;
    const char *title = picture->style->title;
    g_autofree char *heading =
        escape_markup(title ? title : default_title(&picture->profile->subject));
    g_autofree char *subtitle = subtitle_of(picture);
    int height = picture->top + (int)picture->rows * ROW_HEIGHT + FOOTER_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n<title>%s</title>\n",
            GRAPH_WIDTH, height, GRAPH_WIDTH, height, heading);
    print_element(out, "style", "", flame_css);
    fputs("<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
          "patternTransform=\"rotate(45)\"><path d=\"M0 0h6v6h-6z\" fill=\"#f4f2ee\"/>"
          "<path d=\"M0 0h2v6h-2z\" fill=\"#e0dcd3\"/></pattern>\n"
          "<rect id=\"background\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
          out);
    fprintf(out, "<g id=\"header\"><rect width=\"100%%\" height=\"%d\" fill=\"#fff\"/>\n",
            picture->top - TEXT_INSET);
    fprintf(out, "<text id=\"heading\" x=\"%d\" y=\"29\">%s</text>\n", MARGIN, heading);
    fprintf(out, "<text id=\"subtitle\" x=\"%d\" y=\"49\">", MARGIN);
    print_markup(out, subtitle);
    fprintf(out, "</text>\n<g id=\"legend\"><text x=\"%d\" y=\"%d\">%s</text></g></g>\n", MARGIN,
            LEGEND_TOP, legend->markup->str);
}

void write_flame_svg(FILE *out, const Profile *profile, const FlameStyle *style)
{
    g_auto(Layout) layout = layout_profile(profile);
    const Box *boxes = (const Box *)layout.boxes->data;
    Picture picture = {out,   profile,
                       style, &layout,
                       boxes, .scale = (GRAPH_WIDTH - 2 * MARGIN) / MAX(boxes->width, 1)};
    for (guint i = 0; i < layout.boxes->len; i++) {
        if (is_visible(&picture, &boxes[i]))
            picture.rows = MAX(picture.rows, boxes[i].depth + 1);
    }
    Legend legend = make_legend(&picture);
    picture.top = legend.y + LEGEND_ROW;
    print_heading(&picture, &legend);
    g_string_free(legend.markup, true);

    fputs("<g id=\"frames\">\n", out);
    for (guint i = 0; i < layout.boxes->len; i++) {
        if (is_visible(&picture, &boxes[i]))
            print_box(&picture, &boxes[i]);
    }
    fputs("</g>\n", out);
    g_autofree char *data = graph_data(profile, &layout, style, picture.top);
    print_element(out, "metadata", " id=\"data\"", data);
    print_element(out, "script", "", flame_js);
    fputs("</svg>\n", out);
}
