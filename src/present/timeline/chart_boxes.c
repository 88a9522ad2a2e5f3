#include "present/timeline/chart_boxes.h"

#include <math.h>

enum { MAX_LAYERS = 32, SLIVER = 2 };

typedef struct {
    int top, height;
} Extent;

static double layer_rate(const Grid *grid, uint32_t box, Layer layer)
{
    double rate = 0;
    for (uint32_t key = 0; layer.keys >> key; key++)
        rate += layer.keys >> key & 1 ? grid_rate(grid, box, key) : 0;
    return rate;
}

static void split_box(const double *rates, size_t count, double full, int room, int *heights)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += rates[i];
    int used = 0;
    size_t tallest = 0;
    for (size_t i = 0; i < count; i++) {
        heights[i] =
            rates[i] > 0 ? MAX(SLIVER, (int)lround(room * rates[i] / MAX(total, full))) : 0;
        used += heights[i];
        if (heights[i] > heights[tallest])
            tallest = i;
    }
    if (used > room || (used && total >= full * 0.999))
        heights[tallest] += room - used;
}

/* Neighbours of the same extent become one rectangle. */
static void write_path(FILE *out, const char *style, const Extent *extents, uint32_t count,
                       Place place)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        Extent extent = extents[first];
        while (end < count && extents[end].top == extent.top &&
               extents[end].height == extent.height)
            end++;
        uint32_t left = first * place.width / count;
        uint32_t width = end * place.width / count - left;
        if (extent.height > 0)
            g_string_append_printf(path, "M%u %dh%uv%dh-%uz", place.left + left, extent.top, width,
                                   extent.height, width);
    }
    if (path->len)
        fprintf(out, "<path class=\"%s\" d=\"%s\"/>\n", style, path->str);
}

void write_stacked(FILE *out, const Grid *grid, const Layer *layers, size_t count, double full,
                   Place place)
{
    g_assert(count <= MAX_LAYERS);
    uint32_t boxes = grid_box_count(grid);
    g_autofree Extent *extents = g_new(Extent, count * boxes);
    for (uint32_t box = 0; box < boxes; box++) {
        double rates[MAX_LAYERS];
        int heights[MAX_LAYERS] = {0};
        for (size_t i = 0; i < count; i++)
            rates[i] = layer_rate(grid, box, layers[i]);
        split_box(rates, count, full, place.height, heights);
        int top = place.top + place.height;
        for (size_t i = 0; i < count; i++) {
            top -= heights[i];
            extents[i * boxes + box] = (Extent){top, heights[i]};
        }
    }
    for (size_t i = 0; i < count; i++)
        write_path(out, layers[i].style, extents + i * boxes, boxes, place);
}

void write_cover(FILE *out, const Grid *grid, Layer layer, double threshold, Place place)
{
    uint32_t boxes = grid_box_count(grid);
    g_autofree Extent *extents = g_new(Extent, boxes);
    for (uint32_t box = 0; box < boxes; box++)
        extents[box] =
            (Extent){place.top, layer_rate(grid, box, layer) > threshold ? place.height : 0};
    write_path(out, layer.style, extents, boxes, place);
}
