/* What the SVG's script reads: GraphData of viewer/flame/data.ts. */
#pragma once

#include "present/flame/svg.h"
#include "query/profile/layout.h"

/* In pixels. The script is told them. */
enum {
    GRAPH_WIDTH = 1200,
    MARGIN = 16,
    ROW_HEIGHT = 18,
    FOOTER_HEIGHT = 40,
    CHARACTER_WIDTH = 7,
    TEXT_INSET = 4,
};

/* JSON. `top` is where the frames begin. */
char *graph_data(const Profile *profile, const Layout *layout, const FlameStyle *style, int top);
