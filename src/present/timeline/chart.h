/* The timeline as a static, labelled SVG. */
#pragma once

#include "present/timeline/timeline.h"

#include <stdio.h>

void chart_write(FILE *out, const Timeline *timeline, const char *title);
