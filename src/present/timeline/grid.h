/* Amounts summed into boxes of equal length, for what overlaps: many threads, or many requests. */
#pragma once

#include "present/timeline/track.h"

#define ALL_KEYS UINT32_MAX

typedef struct Grid Grid;

/* `box_count` boxes that cover `span`, or fewer where it has fewer nanoseconds. */
Grid *grid_new(Span span, uint32_t box_count, uint32_t key_count);
void grid_free(Grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* Spreads the amount evenly over `span`, at the same cost however long that is. */
void grid_add(Grid *grid, Span span, Share share);
/* Adds the keys whose bits are set in `keys`. */
void grid_add_track(Grid *grid, const Track *track, uint32_t keys);
/* Ends the adding. */
void grid_finish(Grid *grid);

uint32_t grid_box_count(const Grid *grid);
/* A box's amount for each of its nanoseconds: 1 is a thread that ran throughout. */
double grid_rate(const Grid *grid, uint32_t box, uint32_t key);
/* A track of the boxes that are not empty. */
Track *grid_track(const Grid *grid);
