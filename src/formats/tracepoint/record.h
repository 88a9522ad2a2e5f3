/* For tracepoint.c, from record.c. */
#pragma once

typedef struct Layout Layout;

void layout_free(Layout *layout);
