#include "present/timeline/chart.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/caveats.h"
#include "present/escape.h"
#include "present/legend.h"
#include "present/short_name.h"
#include "present/timeline/chart_boxes.h"
#include "present/timeline/overview.h"
#include "present/verdict.h"
#include "present/wrap.h"

#include <math.h>

/* Scaled into a column of 830 pixels, as on a code host's page, its text still has over 10. */
enum {
    MARGIN = 12,
    PLOT_LEFT = 222,
    PLOT_WIDTH = 500,
    TOTAL_WIDTH = 62,
    TOTAL_COUNT = 4,
    WIDTH = PLOT_LEFT + PLOT_WIDTH + TOTAL_COUNT * TOTAL_WIDTH + MARGIN,
    LINE_HEIGHT = 20,
    LETTER_WIDTH = 7,
    BOLD_PERCENT = 92, /* of as many letters fit */
    TEXT_COLUMNS = (WIDTH - 2 * MARGIN) / LETTER_WIDTH,
    VERDICT_COLUMNS = 100,
    INDENT = 7,
    MAX_DEPTH = 6,
    MAX_PROCESSES = 150,
    MAX_CAUSES = 4,
    MIN_TICK_SPACING = 70,
};

static void write_definitions(FILE *out)
{
    fputs("<style>text{font:12px system-ui,'DejaVu Sans',sans-serif;fill:#1b2330;white-space:pre}"
          "path,rect{shape-rendering:crispEdges}.verdict{font-size:15px;font-weight:600}"
          ".focus{font-weight:600}.muted{fill:#626d7e}.caveat{fill:#8a4b00}.end{text-anchor:end}"
          ".rule{fill:#dde1e7}.tag{fill:#fff;opacity:.88}.tint{opacity:.42}.blocked{fill:#f2a9a0}"
          ".sleep{fill:#e9ecf1}.read{fill:#00968a}.write{fill:#7a4fc0}",
          out);
    fprintf(out, ".running{fill:%s}.scheduler{fill:%s}.io{fill:%s}", legend[CAUSE_CPU].light,
            legend[CAUSE_RUNQUEUE].light, legend[CAUSE_DISK].light);
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++)
        fprintf(out, ".%s{fill:%s}", cause_kind_name(kind),
                kind == CAUSE_UNKNOWN ? "url(#hatch)" : legend[kind].light);
    fprintf(
        out,
        "</style>\n<pattern id=\"hatch\" width=\"5\" height=\"5\" patternUnits=\"userSpaceOnUse\" "
        "patternTransform=\"rotate(45)\"><path d=\"M0 0h1v5h-1z\" fill=\"%s\"/></pattern>\n",
        legend[CAUSE_UNKNOWN].light);
}

static const Layer state_layers[] = {
    {"running", 1U << STATE_RUNNING},
    {"scheduler", 1U << STATE_RUNNABLE | 1U << STATE_PREEMPTED},
    {"blocked", 1U << STATE_BLOCKED},
    {"io", 1U << KEY_IOWAIT},
};

typedef struct {
    FILE *out;
    const Timeline *timeline;
    const Overview *overview;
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

static void write_paragraph(Chart *chart, const char *style, int columns, const char *text)
{
    g_autoptr(GPtrArray) lines = wrap_text(text, columns);
    for (guint i = 0; i < lines->len; i++, chart->y += LINE_HEIGHT)
        write_text(chart, MARGIN, chart->y, style, lines->pdata[i]);
}

/* On the next line if this one is full. Gives the place of the next. */
static int write_key(Chart *chart, int x, const char *style, const char *text)
{
    int width = 15 + text_width(text);
    if (x > MARGIN && x + width > WIDTH) {
        x = MARGIN;
        chart->y += LINE_HEIGHT;
    }
    write_rect(chart, x, chart->y - 5, 10, 10, style);
    write_text(chart, x + 15, chart->y, "", text);
    return x + width + 8;
}

static const char *describe_cause(const Blame *blame, const BlamedCause *cause)
{
    g_autofree char *words =
        fit_name(printable(cause_in_words(cause->kind, cause->name)), TEXT_COLUMNS / 2);
    return intern_printf("%s: %s, %.0f%%", words, format_duration(cause->ns).text,
                         percent_of(cause->ns, blame->elapsed));
}

/* The largest causes, and the verdict's. */
static void write_cause_keys(Chart *chart, const Report *report)
{
    int x = MARGIN;
    for (guint i = 0; i < report->blame->causes->len; i++) {
        const BlamedCause *cause = report->blame->causes->pdata[i];
        if (i < MAX_CAUSES || cause == report->lead.cause)
            x = write_key(chart, x, cause_kind_name(cause->kind),
                          describe_cause(report->blame, cause));
    }
    chart->y += LINE_HEIGHT;
}

static void write_heading(Chart *chart, const char *title)
{
    const Timeline *timeline = chart->timeline;
    g_autofree char *line = g_strdup_printf(
        "whywait: %s, %s", title, format_duration(timeline->span.end - timeline->span.start).text);
    write_paragraph(chart, timeline->report ? "muted" : "verdict", VERDICT_COLUMNS, line);
    if (timeline->report) {
        g_autofree char *verdict = verdict_sentence(timeline->report);
        write_paragraph(chart, "verdict", VERDICT_COLUMNS, verdict);
        write_cause_keys(chart, timeline->report);
    }
    g_autoptr(GPtrArray) caveats = g_ptr_array_new_with_free_func(g_free);
    add_caveats(caveats, timeline->model);
    g_ptr_array_add(caveats, NULL);
    g_autofree char *text = g_strjoinv(" ", (char **)caveats->pdata);
    write_paragraph(chart, "caveat", TEXT_COLUMNS, text);
    chart->y += LINE_HEIGHT / 4;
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
    static const char *const totals[TOTAL_COUNT] = {"on CPU", "CPU wait", "blocked", "asleep"};
    for (int i = 0; i < (int)G_N_ELEMENTS(totals); i++)
        write_text(chart, PLOT_LEFT + PLOT_WIDTH + (i + 1) * TOTAL_WIDTH, chart->y, "muted end",
                   totals[i]);
    chart->y += LINE_HEIGHT / 2;
}

/* As a tint, it leaves out the kinds that a bar's own colours show. */
static void write_causes(const Chart *chart, const Grid *grid, bool tint, Place place)
{
    Layer layers[CAUSE_KIND_COUNT];
    for (CauseKind kind = 0; kind < CAUSE_KIND_COUNT; kind++) {
        bool shown = kind == CAUSE_CPU || kind == CAUSE_RUNQUEUE || kind == CAUSE_UNKNOWN;
        layers[kind] = (Layer){intern_printf("%s%s", cause_kind_name(kind), tint ? " tint" : ""),
                               tint && shown ? 0 : 1U << kind};
    }
    write_stacked(chart->out, grid, layers, CAUSE_KIND_COUNT, 1, place);
}

/* Under the bar that has it, a pointer to the longest stretch of the verdict's cause. */
static void write_lead(const Chart *chart, int middle)
{
    const Report *report = chart->timeline->report;
    Span span = chart->overview->longest_lead;
    int x = x_of(chart, span.start + (span.end - span.start) / 2) - 4;
    const char *text = describe_cause(report->blame, report->lead.cause);
    bool fits = x + 14 + text_width(text) < WIDTH;
    write_text(chart, x, middle, "", "▲");
    write_text(chart, fits ? x + 14 : x - 4, middle, fits ? "" : "end", text);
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
        Chart beside = {chart->out, chart->timeline, chart->overview, place.top + place.height / 2};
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
    if (strip->causes)
        write_causes(chart, strip->causes, true, place);
    write_cover(chart->out, strip->grid, (Layer){"unknown", 1U << STATE_UNKNOWN}, 0.5, place);
    write_cover(chart->out, strip->grid, (Layer){"unknown", 1U << KEY_GAP}, 0, place);
    write_stacked(chart->out, strip->grid, state_layers, G_N_ELEMENTS(state_layers), 1, place);
    int middle = place.top + place.height / 2;
    if (strip->thread)
        write_names(chart, strip, place);
    if (strip->thread && left > PLOT_LEFT + 200 && width < 150)
        write_text(chart, left - 6, middle, "muted end", strip->thread->name);
    if (strip->has_lead)
        write_lead(chart, middle + LINE_HEIGHT - 2);
    const int64_t totals[TOTAL_COUNT] = {strip->running_ns, strip->scheduler_ns, strip->blocked_ns,
                                         strip->sleep_ns};
    for (int i = 0; i < (int)G_N_ELEMENTS(totals); i++) {
        if (totals[i])
            write_text(chart, PLOT_LEFT + PLOT_WIDTH + (i + 1) * TOTAL_WIDTH, middle, "end",
                       format_duration(totals[i]).text);
    }
}

static const int strip_heights[] = {
    [STRIP_CAUSES] = 26, [STRIP_CPU] = 26, [STRIP_DISK] = 44, [STRIP_BAR] = 19};

static int strip_height(const Strip *strip)
{
    return strip_heights[strip->kind] + (strip->has_lead ? LINE_HEIGHT : 0);
}

static void write_title(const Chart *chart, const Strip *strip, int middle)
{
    int x = MARGIN + INDENT * (int)MIN(strip->depth, MAX_DEPTH);
    g_autofree char *aside = g_strconcat(strip->aside ? " " : "", strip->aside, NULL);
    int room = (PLOT_LEFT - x) * (strip->in_focus ? BOLD_PERCENT : 100) / 100;
    int columns = (room - text_width(aside)) / LETTER_WIDTH;
    g_autofree char *name = fit_name(printable(strip->name), MAX(columns, 4));
    g_autofree char *title = g_strconcat(name, aside, NULL);
    write_text(chart, x, middle, strip->in_focus ? "focus" : "", title);
}

static void write_strip(Chart *chart, const Strip *strip)
{
    Place place = {PLOT_LEFT, chart->y + 2, PLOT_WIDTH, strip_heights[strip->kind] - 4};
    write_title(chart, strip, place.top + place.height / 2);
    if (strip->kind == STRIP_CAUSES) {
        write_causes(chart, strip->grid, false, place);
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

static void write_footer(Chart *chart)
{
    const Overview *overview = chart->overview;
    static const char *const keys[][2] = {
        {"running", "on CPU"},     {"scheduler", "waiting for a CPU"},
        {"io", "waiting for I/O"}, {"blocked", "blocked, not known to be I/O"},
        {"sleep", "asleep"},       {"unknown", "unknown"},
    };
    chart->y += LINE_HEIGHT;
    int x = MARGIN;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        x = write_key(chart, x, keys[i][0], keys[i][1]);
    chart->y += LINE_HEIGHT;
    g_autoptr(GString) notes = g_string_new(NULL);
    if (chart->timeline->report)
        g_string_append(notes, "A sleep on the path of causes is tinted with its cause's colour. ");
    g_string_append_printf(notes, "Idle processes left out: %u.", overview->idle);
    if (overview->least_busy)
        g_string_append_printf(notes, " So are the %u least busy.", overview->least_busy);
    if (!chart->timeline->traces_disks)
        g_string_append(notes, " No block events: record them with 'whywait record' or "
                               "'trace-cmd record -e sched -e block'.");
    write_paragraph(chart, "muted", TEXT_COLUMNS, notes->str);
}

void chart_write(FILE *out, const Timeline *timeline, const char *title)
{
    g_autoptr(Overview) overview = overview_new(timeline, PLOT_WIDTH, MAX_PROCESSES);
    /* The height comes first in the file, and is known last. */
    char *body = NULL;
    size_t size = 0;
    Chart chart = {open_memstream(&body, &size), timeline, overview, MARGIN + 6};
    if (!chart.out)
        g_error("out of memory");
    write_heading(&chart, title);
    int bottom = chart.y + LINE_HEIGHT / 2;
    for (guint i = 0; i < overview->strips->len; i++)
        bottom += strip_height(&g_array_index(overview->strips, Strip, i));
    write_axis(&chart, bottom);
    for (guint i = 0; i < overview->strips->len; i++)
        write_strip(&chart, &g_array_index(overview->strips, Strip, i));
    write_footer(&chart);
    fclose(chart.out);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n",
            WIDTH, chart.y, WIDTH, chart.y);
    write_definitions(out);
    fprintf(out, "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n", body);
    free(body);
}
