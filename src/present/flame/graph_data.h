/* What the SVG's script reads: GraphData of viewer/flame/data.ts. */
#pragma once

#include "present/flame/heading.h"

/* In pixels. The script is told them. */
enum {
    GRAPH_WIDTH = 1200,
    MARGIN = 16,
    ROW_HEIGHT = 18,
    FOOTER_HEIGHT = 40,
    CHARACTER_WIDTH = 7,
    TEXT_INSET = 4,
};

/* JSON with every stack, so that the script's shares are exact however much is too narrow to draw.
 */
char *graph_data(const Profile *profile, const FlameStyle *style, const Heading *heading);
