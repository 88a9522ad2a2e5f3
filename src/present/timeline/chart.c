#include "present/timeline/chart.h"

#include "base/units.h"
#include "present/escape.h"
#include "present/timeline/chart_boxes.h"
#include "present/timeline/overview.h"
#include "present/verdict.h"

#include <math.h>

enum {
    MARGIN = 16,
    PLOT_LEFT = 240,
    PLOT_WIDTH = 900,
    TOTAL_WIDTH = 70,
    WIDTH = PLOT_LEFT + PLOT_WIDTH + 3 * TOTAL_WIDTH + MARGIN,
    LINE_HEIGHT = 22,
    LETTER_WIDTH = 7,
    VERDICT_COLUMNS = 130,
    INDENT = 8,
    MAX_DEPTH = 8,
    MAX_PROCESSES = 150,
    MAX_CAUSES = 4,
    MIN_TICK_SPACING = 90,
};

static const char definitions[] =
    "<style>text{font:11px system-ui,'DejaVu Sans',sans-serif;fill:#1b2330;white-space:pre}"
    "path,rect{shape-rendering:crispEdges}.verdict{font-size:16px;font-weight:600}"
    ".focus{font-weight:600}.muted{fill:#626d7e}.end{text-anchor:end}.rule{fill:#dde1e7}"
    ".tag{fill:#fff;opacity:.88}.running,.cpu{fill:#2f74c8}.scheduler,.runqueue{fill:#f5c02e}"
    ".io,.disk{fill:#d7372b}.blocked{fill:#f2a9a0}.sleep{fill:#e9ecf1}.device{fill:#c2601a}"
    ".network{fill:#009e8a}.interrupt{fill:#8a55c4}.timer{fill:#7d8899}.read{fill:#00968a}"
    ".write{fill:#7a4fc0}.unknown{fill:url(#hatch)}</style>\n"
    "<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
    "patternTransform=\"rotate(45)\"><path d=\"M0 0h1v5h-1z\" fill=\"#a4acb9\"/></pattern>\n";

static const Layer state_layers[] = {
    {"running", 1U << STATE_RUNNING},
    {"scheduler", 1U << STATE_RUNNABLE | 1U << STATE_PREEMPTED},
    {"blocked", 1U << STATE_BLOCKED},
    {"io", 1U << KEY_IOWAIT},
};

typedef struct {
    FILE *out;
    const Timeline *timeline;
    int y; /* of what comes next */
} Chart;

static void write_text(const Chart *chart, int x, int middle, const char *style, const char *text)
{
    g_autofree char *escaped = escape_markup(text);
    fprintf(chart->out, "<text x=\"%d\" y=\"%d\" class=\"%s\">%s</text>\n", x, middle + 4, style,
            escaped);
}

static void write_rect(const Chart *chart, int x, int y, int width, int height, const char *style)
{
    fprintf(chart->out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" class=\"%s\"/>\n", x, y,
            width, height, style);
}

static int text_width(const char *text)
{
    return display_width(printable(text)) * LETTER_WIDTH;
}

/* Text on a pale patch, legible over boxes. */
static void write_tag(const Chart *chart, int x, int middle, const char *text)
{
    write_rect(chart, x, middle - 6, text_width(text) + 4, 12, "tag");
    write_text(chart, x + 3, middle, "", text);
}

static int x_of(const Chart *chart, int64_t time)
{
    Span span = chart->timeline->span;
    return PLOT_LEFT +
           (int)lround(percent_of(time - span.start, span.end - span.start) / 100 * PLOT_WIDTH);
}

static void write_verdict(Chart *chart, const char *verdict)
{
    g_auto(GStrv) words = g_strsplit(printable(verdict), " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
        if (word[1] && display_width(line->str) + display_width(word[1]) < VERDICT_COLUMNS)
            continue;
        write_text(chart, MARGIN, chart->y, "verdict", line->str);
        g_string_truncate(line, 0);
        chart->y += LINE_HEIGHT;
    }
}

/* Gives the place of the next. */
static int write_key(const Chart *chart, int x, const char *style, const char *text)
{
    write_rect(chart, x, chart->y - 5, 10, 10, style);
    write_text(chart, x + 15, chart->y, "", text);
    return x + 15 + text_width(text) + 12;
}

static void write_heading(Chart *chart, const char *title)
{
    const Timeline *timeline = chart->timeline;
    g_autofree char *line = g_strdup_printf(
        "whywait: %s, %s", title, format_duration(timeline->span.end - timeline->span.start).text);
    write_text(chart, MARGIN, chart->y, timeline->report ? "muted" : "verdict", line);
    chart->y += LINE_HEIGHT;
    if (!timeline->report)
        return;
    g_autofree char *verdict = verdict_sentence(timeline->report);
    write_verdict(chart, verdict);
    const Blame *blame = timeline->report->blame;
    int x = MARGIN;
    for (guint i = 0; i < MIN(blame->causes->len, MAX_CAUSES); i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        const char *kind = cause_kind_name(cause->kind);
        g_autofree char *text =
            g_strdup_printf("%s %s: %s, %.0f%%", kind, cause->name, format_duration(cause->ns).text,
                            percent_of(cause->ns, blame->elapsed));
        x = write_key(chart, x, kind, text);
    }
    chart->y += LINE_HEIGHT;
}

static int64_t tick_step(Span span)
{
    int64_t least = (span.end - span.start) / (PLOT_WIDTH / MIN_TICK_SPACING);
    for (int64_t power = 1;; power *= 10) {
        if (power * 5 >= least)
            return power >= least ? power : power * (power * 2 >= least ? 2 : 5);
    }
}

/* The lines go down to `bottom`. Times count from the trace's start, as --from and --to do. */
static void write_axis(Chart *chart, int bottom)
{
    Span span = chart->timeline->span;
    int64_t origin = model_trace_span(chart->timeline->model).start;
    int64_t step = tick_step(span);
    int decimals = MAX(0, 9 - (int)log10((double)step));
    for (int64_t time = (span.start - origin + step - 1) / step * step; origin + time <= span.end;
         time += step) {
        g_autofree char *label = g_strdup_printf("%.*f s", decimals, to_seconds(time));
        int x = x_of(chart, origin + time);
        write_rect(chart, x, chart->y - 4, 1, bottom - chart->y + 4, "rule");
        if (x + text_width(label) < PLOT_LEFT + PLOT_WIDTH + 10)
            write_text(chart, x + 4, chart->y, "muted", label);
    }
    static const char *const totals[] = {"on CPU", "CPU wait", "blocked"};
    for (int i = 0; i < (int)G_N_ELEMENTS(totals); i++)
        write_text(chart, PLOT_LEFT + PLOT_WIDTH + (i + 1) * TOTAL_WIDTH, chart->y, "muted end",
                   totals[i]);
    chart->y += LINE_HEIGHT / 2;
}

static void write_causes(const Chart *chart, const Strip *strip, Place place)
{
    Layer layers[CAUSE_KIND_COUNT];
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        layers[kind] = (Layer){cause_kind_name(kind), 1U << kind};
    write_stacked(chart->out, strip->grid, layers, CAUSE_KIND_COUNT, strip->full, place);
}

static void write_disk(const Chart *chart, const Strip *strip, Place place)
{
    static const Layer layers[] = {{"read", 1U << KEY_READ}, {"write", 1U << KEY_WRITE}};
    place.height /= 2;
    g_autofree char *scale = g_strdup_printf("up to %.3g MB/s", strip->full * 1e3 / PARTS_PER_BYTE);
    write_text(chart, PLOT_LEFT - 8, place.top + place.height + 13, "muted end", scale);
    for (int key = 0; key < DISK_KEY_COUNT; key++, place.top += place.height + 1) {
        write_rect(chart, PLOT_LEFT, place.top + place.height - 1, PLOT_WIDTH, 1, "rule");
        write_stacked(chart->out, strip->grid, &layers[key], 1, strip->full, place);
        g_autofree char *total =
            g_strdup_printf("%s %s", layers[key].style, format_bytes(strip->disk->bytes[key]).text);
        Chart beside = {chart->out, chart->timeline, place.top + place.height / 2};
        write_key(&beside, PLOT_LEFT + PLOT_WIDTH + MARGIN, layers[key].style, total);
    }
}

/* A new bar begins at each new name. The last is in the margin already. */
static void write_names(const Chart *chart, const Strip *strip, Place place)
{
    const GArray *names = strip->thread->names;
    int left = x_of(chart, strip->life.start);
    for (guint i = 0; i + 1 < names->len; i++) {
        int64_t end = g_array_index(names, Naming, i + 1).since;
        int right = x_of(chart, CLAMP(end, strip->life.start, strip->life.end));
        const char *name = g_array_index(names, Naming, i).name;
        if (right - left > text_width(name) + 10)
            write_tag(chart, left + 3, place.top + place.height / 2, name);
        if (right - left < 4 || end >= strip->life.end)
            continue;
        write_rect(chart, right - 2, place.top, 2, place.height, "tag");
        write_rect(chart, right, place.top - 1, 1, place.height + 2, "muted");
        left = right;
    }
}

static void write_bar(const Chart *chart, const Strip *strip, Place place)
{
    int left = x_of(chart, strip->life.start);
    int width = MAX(1, x_of(chart, strip->life.end) - left);
    write_rect(chart, left, place.top, width, place.height, "sleep");
    write_cover(chart->out, strip->grid, (Layer){"unknown", 1U << STATE_UNKNOWN}, 0.5, place);
    write_cover(chart->out, strip->grid, (Layer){"unknown", 1U << KEY_GAP}, 0, place);
    write_stacked(chart->out, strip->grid, state_layers, G_N_ELEMENTS(state_layers), 1, place);
    int middle = place.top + place.height / 2;
    if (strip->thread)
        write_names(chart, strip, place);
    if (strip->thread && left > PLOT_LEFT + 200 && width < 150)
        write_text(chart, left - 6, middle, "muted end", strip->thread->name);
    const int64_t totals[] = {strip->running_ns, strip->scheduler_ns, strip->blocked_ns};
    for (int i = 0; i < (int)G_N_ELEMENTS(totals); i++) {
        if (totals[i])
            write_text(chart, PLOT_LEFT + PLOT_WIDTH + (i + 1) * TOTAL_WIDTH, middle, "end",
                       format_duration(totals[i]).text);
    }
}

static int strip_height(const Strip *strip)
{
    static const int heights[] = {
        [STRIP_CAUSES] = 26, [STRIP_CPU] = 26, [STRIP_DISK] = 44, [STRIP_BAR] = 18};
    return heights[strip->kind];
}

static void write_strip(Chart *chart, const Strip *strip)
{
    Place place = {PLOT_LEFT, chart->y + 2, PLOT_WIDTH, strip_height(strip) - 4};
    write_text(chart, MARGIN + INDENT * (int)MIN(strip->depth, MAX_DEPTH),
               place.top + place.height / 2, strip->in_focus ? "focus" : "", strip->name);
    if (strip->kind == STRIP_CAUSES) {
        write_causes(chart, strip, place);
    } else if (strip->kind == STRIP_CPU) {
        write_cover(chart->out, strip->grid, (Layer){"unknown", 1U << KEY_GAP}, 0, place);
        write_stacked(chart->out, strip->grid, state_layers, 1, strip->full, place);
    } else if (strip->kind == STRIP_DISK) {
        write_disk(chart, strip, place);
    } else {
        write_bar(chart, strip, place);
    }
    chart->y += strip_height(strip);
    if (strip->kind != STRIP_BAR)
        write_rect(chart, MARGIN, chart->y - 1, WIDTH - 2 * MARGIN, 1, "rule");
}

static void write_footer(Chart *chart, const Overview *overview)
{
    static const char *const keys[][2] = {
        {"running", "on CPU"},     {"scheduler", "waiting for a CPU"},
        {"io", "waiting for I/O"}, {"blocked", "blocked, not known to be I/O"},
        {"sleep", "asleep"},       {"unknown", "unknown"},
    };
    chart->y += LINE_HEIGHT;
    int x = MARGIN;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        x = write_key(chart, x, keys[i][0], keys[i][1]);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_string_printf(notes, "Idle processes left out: %u.", overview->idle);
    if (overview->least_busy)
        g_string_append_printf(notes, " So are the %u least busy.", overview->least_busy);
    if (!chart->timeline->traces_disks)
        g_string_append(notes, " No block events: record them with 'whywait record' or "
                               "'trace-cmd record -e sched -e block'.");
    write_text(chart, MARGIN, chart->y + LINE_HEIGHT, "muted", notes->str);
    chart->y += LINE_HEIGHT + MARGIN;
}

void chart_write(FILE *out, const Timeline *timeline, const char *title)
{
    g_autoptr(Overview) overview = overview_new(timeline, PLOT_WIDTH, MAX_PROCESSES);
    /* The height comes first in the file, and is known last. */
    char *body = NULL;
    size_t size = 0;
    Chart chart = {open_memstream(&body, &size), timeline, MARGIN + 4};
    if (!chart.out)
        g_error("out of memory");
    write_heading(&chart, title);
    int bottom = chart.y + LINE_HEIGHT / 2;
    for (guint i = 0; i < overview->strips->len; i++)
        bottom += strip_height(&g_array_index(overview->strips, Strip, i));
    write_axis(&chart, bottom);
    for (guint i = 0; i < overview->strips->len; i++)
        write_strip(&chart, &g_array_index(overview->strips, Strip, i));
    write_footer(&chart, overview);
    fclose(chart.out);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n%s<rect width=\"100%%\" height=\"100%%\" "
            "fill=\"#fff\"/>\n%s</svg>\n",
            WIDTH, chart.y, WIDTH, chart.y, definitions, body);
    free(body);
}
