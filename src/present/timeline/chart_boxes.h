/* A strip's boxes as SVG paths, by the same rule as in viewer/render/surface.ts. */
#pragma once

#include "present/timeline/grid.h"

#include <stdio.h>

typedef struct {
    const char *style; /* a class */
    uint32_t keys;     /* a bit for each key that it adds up */
} Layer;

typedef struct {
    int left, top, width, height;
} Place;

/* Splits each box among the layers from the bottom up. `full` is the rate that fills it. */
void write_stacked(FILE *out, const Grid *grid, const Layer *layers, size_t count, double full,
                   Place place);
/* Covers the boxes in which the layer's rate is above `threshold`. */
void write_cover(FILE *out, const Grid *grid, Layer layer, double threshold, Place place);
