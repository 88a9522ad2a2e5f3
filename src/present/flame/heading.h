/* The words above a flame graph: what it shows, what it leaves out, and its legend. */
#pragma once

#include "present/flame/svg.h"
#include "query/profile/layout.h"

typedef struct {
    const char *color; /* may be NULL */
    const char *label;
    char *amount;
} LegendItem;

typedef struct {
    const char *title;
    char *subtitle;
    char *caveats;  /* sentences; may be empty */
    GArray *legend; /* LegendItem */
} Heading;

Heading heading_of(const Profile *profile, const FlameStyle *style, const Box *root);
void heading_clear(Heading *heading);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Heading, heading_clear)

/* "70.0 ms", or "1200 cycles". */
char *format_weight(const Profile *profile, int64_t weight);
