/* Places a profile's frames side by side, as a flame graph shows them. */
#pragma once

#include "query/profile/profile.h"

/* The frames that a graph keeps, at most: a browser holds them all. */
enum { MAX_BOXES = 100000 };

typedef struct {
    NodeId node;
    uint32_t caller; /* an index of the boxes */
    uint32_t depth;  /* the root's is 0 */
    double left, width;
    Activity main;
    Amount total[ACTIVITY_COUNT];
    Amount self[ACTIVITY_COUNT]; /* with that of the callees that were too narrow to keep */
} Box;

typedef struct {
    GArray *boxes;    /* each before its callees; the first is the root */
    uint32_t dropped; /* frames */
} Layout;

/* Siblings go by their main activity, and then by name. */
Layout layout_profile(const Profile *profile);
void layout_clear(Layout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Layout, layout_clear)
