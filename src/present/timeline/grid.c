#include "present/timeline/grid.h"

#include <math.h>

typedef struct {
    double amount;
    double change; /* of what long spans put into each box from this one on */
} Cell;

struct Grid {
    Span span;
    uint32_t box_count, key_count;
    double box_length;
    uint32_t keys; /* of the track being added */
    Cell *cells;
};

Grid *grid_new(Span span, uint32_t box_count, uint32_t key_count)
{
    Grid *grid = g_new(Grid, 1);
    int64_t length = MAX(span.end - span.start, 1);
    box_count = (uint32_t)MIN(box_count, length);
    *grid = (Grid){span,      box_count,
                   key_count, (double)length / box_count,
                   0,         g_new0(Cell, (size_t)box_count * key_count)};
    return grid;
}

void grid_free(Grid *grid)
{
    g_free(grid->cells);
    g_free(grid);
}

static Cell *cell_at(const Grid *grid, uint32_t box, uint32_t key)
{
    return &grid->cells[(size_t)box * grid->key_count + key];
}

static double position(const Grid *grid, int64_t time)
{
    return CLAMP((double)(time - grid->span.start) / grid->box_length, 0, grid->box_count);
}

void grid_add(Grid *grid, Span span, Share share)
{
    double from = position(grid, span.start);
    double to = position(grid, span.end);
    uint32_t first = MIN((uint32_t)from, grid->box_count - 1);
    uint32_t last = MIN((uint32_t)to, grid->box_count - 1);
    if (first >= last) {
        cell_at(grid, first, share.key)->amount += (double)share.amount;
        return;
    }
    double per_box = (double)share.amount / (to - from);
    cell_at(grid, first, share.key)->amount += per_box * (first + 1 - from);
    cell_at(grid, last, share.key)->amount += per_box * (to - last);
    if (first + 1 < last) {
        cell_at(grid, first + 1, share.key)->change += per_box;
        cell_at(grid, last, share.key)->change -= per_box;
    }
}

static void add_chosen(void *data, Span span, Share share)
{
    Grid *grid = data;
    if (grid->keys >> share.key & 1)
        grid_add(grid, span, share);
}

void grid_add_track(Grid *grid, const Track *track, uint32_t keys)
{
    grid->keys = keys;
    track_visit(track, (int64_t)grid->box_length, add_chosen, grid);
}

void grid_finish(Grid *grid)
{
    for (uint32_t key = 0; key < grid->key_count; key++) {
        double level = 0;
        double owed = 0; /* amounts are whole, and rounding must not change their sum */
        for (uint32_t box = 0; box < grid->box_count; box++) {
            Cell *cell = cell_at(grid, box, key);
            level += cell->change;
            owed += cell->amount + level;
            cell->amount = MAX(round(owed), 0);
            owed -= cell->amount;
        }
    }
}

uint32_t grid_box_count(const Grid *grid)
{
    return grid->box_count;
}

double grid_rate(const Grid *grid, uint32_t box, uint32_t key)
{
    return cell_at(grid, box, key)->amount / grid->box_length;
}

static int64_t box_start(const Grid *grid, uint32_t box)
{
    return grid->span.start + llround(box * grid->box_length);
}

Track *grid_track(const Grid *grid)
{
    Track *track = track_new(grid->key_count);
    Level *level = track_add_level(track, (int64_t)ceil(grid->box_length));
    for (uint32_t i = 0; i < grid->box_count; i++) {
        Box box = {box_start(grid, i), box_start(grid, i + 1), level->shares->len, 0};
        for (uint32_t key = 0; key < grid->key_count; key++) {
            /* Merging adds these up, which damaged sizes must not overflow. */
            double amount = MIN(cell_at(grid, i, key)->amount, (double)MAX_TIME / grid->box_count);
            Share share = {(int64_t)amount, key};
            if (share.amount > 0)
                g_array_append_val(level->shares, share);
        }
        box.share_count = level->shares->len - box.first_share;
        if (box.share_count)
            g_array_append_val(level->boxes, box);
    }
    return track;
}
