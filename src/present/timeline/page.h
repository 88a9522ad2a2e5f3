/* The viewer as one HTML file. */
#pragma once

#include "present/timeline/chunks.h"

#include <stdio.h>

enum { DEFAULT_MAX_PAGE_MB = 100 };

/* The page with every chunk in it, made on `jobs` threads. Past `max_mb` it fails, with nothing
 * written. */
bool page_write(FILE *out, const Chunks *chunks, int jobs, int max_mb, GError **error);
/* The page with no chunk: it asks for them at chunk/ID, beside its own address. */
char *page_for_server(void);
