#include "present/flame/svg.h"

#include "base/units.h"
#include "present/escape.h"
#include "present/flame/graph_data.h"
#include "present/short_name.h"
#include "present/wrap.h"

#include <inttypes.h>

extern const char flame_js[], flame_css[];

enum {
    SUBTITLE_Y = 49,
    LINE_HEIGHT = 20,
    LINE_COLUMNS = GRAPH_WIDTH / CHARACTER_WIDTH,
    MIN_LABEL = 3
};
#define MIN_PIXELS 0.5

typedef struct {
    FILE *out;
    const Profile *profile;
    const FlameStyle *style;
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
    g_autofree char *label = fit_name(short_name(printable(name)), room);
    fprintf(picture->out, "<text x=\"%.1f\" y=\"%d\">", x + TEXT_INSET, y + ROW_HEIGHT - 6);
    print_markup(picture->out, label);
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

/* Begins a line of text below `y`, and gives its place. */
static int open_line(GString *markup, int y)
{
    g_string_append_printf(markup, "<text x=\"%d\" y=\"%d\">", MARGIN, y + LINE_HEIGHT);
    return y + LINE_HEIGHT;
}

static int append_caveats(GString *markup, const char *caveats, int y)
{
    g_autoptr(GPtrArray) lines = wrap_text(caveats, LINE_COLUMNS);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *escaped = escape_markup(lines->pdata[i]);
        y = open_line(markup, y);
        g_string_append_printf(markup, "%s</text>\n", escaped);
    }
    return y;
}

/* As lines of text, so that the browser spaces the items whatever its font. */
static int append_legend(GString *markup, const GArray *legend, int y)
{
    y = open_line(markup, y);
    for (guint i = 0, used = 0; i < legend->len; i++) {
        const LegendItem *item = &g_array_index(legend, LegendItem, i);
        guint columns = (guint)(strlen(item->label) + strlen(item->amount)) + 5;
        if (used && used + columns > LINE_COLUMNS) {
            y = open_line(g_string_append(markup, "</text>"), y);
            used = 0;
        }
        used += columns;
        if (item->color)
            g_string_append_printf(markup, "<tspan class=\"swatch\" fill=\"%s\">■</tspan> %s ",
                                   item->color, item->label);
        g_autofree char *amount = escape_markup(item->amount);
        g_string_append_printf(markup, "<tspan class=\"amount\">%s</tspan>     ", amount);
    }
    g_string_append(markup, "</text>");
    return y;
}

/* Also sets where the frames begin. */
static void print_heading(Picture *picture, const Heading *heading)
{
    FILE *out = picture->out;
    g_autoptr(GString) below = g_string_new("<g id=\"caveats\">");
    int y = append_caveats(below, heading->caveats, SUBTITLE_Y);
    y = append_legend(g_string_append(below, "</g><g id=\"legend\">"), heading->legend, y);
    picture->top = y + LINE_HEIGHT;
    g_autofree char *title = escape_markup(heading->title);
    int height = picture->top + (int)picture->rows * ROW_HEIGHT + FOOTER_HEIGHT;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n<title>%s</title>\n",
            GRAPH_WIDTH, height, GRAPH_WIDTH, height, title);
    print_element(out, "style", "", flame_css);
    fputs("<pattern id=\"hatch\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\" "
          "patternTransform=\"rotate(45)\"><path d=\"M0 0h6v6h-6z\" fill=\"#f4f2ee\"/>"
          "<path d=\"M0 0h2v6h-2z\" fill=\"#e0dcd3\"/></pattern>\n"
          "<rect id=\"background\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
          out);
    fprintf(out, "<g id=\"header\"><text id=\"heading\" x=\"%d\" y=\"29\">%s</text>\n", MARGIN,
            title);
    fprintf(out, "<text id=\"subtitle\" x=\"%d\" y=\"%d\">", MARGIN, SUBTITLE_Y);
    print_markup(out, heading->subtitle);
    fprintf(out, "</text>\n%s</g></g>\n", below->str);
}

void write_flame_svg(FILE *out, const Profile *profile, const FlameStyle *style)
{
    g_autoptr(Profile) reversed = style->reverse ? profile_reversed(profile) : NULL;
    const Profile *drawn = reversed ? reversed : profile;
    const double width = GRAPH_WIDTH - 2 * MARGIN;
    g_autoptr(GArray) layout = layout_profile(drawn, MIN_PIXELS / width);
    const Box *boxes = (const Box *)layout->data;
    Picture picture = {out, drawn, style, boxes, .scale = width / MAX(boxes->width, 1)};
    guint count = boxes->width > 0 ? layout->len : 0;
    for (guint i = 0; i < count; i++)
        picture.rows = MAX(picture.rows, boxes[i].depth + 1);
    g_auto(Heading) heading = heading_of(profile, style, boxes);
    print_heading(&picture, &heading);

    fputs("<g id=\"frames\">\n", out);
    for (guint i = 0; i < count; i++)
        print_box(&picture, &boxes[i]);
    fputs("</g>\n", out);
    g_autofree char *data = graph_data(profile, style, &heading);
    print_element(out, "metadata", " id=\"data\"", data);
    print_element(out, "script", "", flame_js);
    fputs("</svg>\n", out);
}
