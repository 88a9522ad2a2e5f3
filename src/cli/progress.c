#include "cli/progress.h"

#include "base/units.h"

#include <stdio.h>
#include <unistd.h>

enum { FIRST_DRAW_US = 500000, REDRAW_US = 100000, BAR_WIDTH = 30 };

struct Progress {
    const Input *input;
    GAsyncQueue *stop;
    GThread *thread;
};

static void draw(const Input *input)
{
    uint64_t done;
    uint64_t total;
    input_progress(input, &done, &total);
    if (total == 0) {
        fprintf(stderr, "\rreading: %s\033[K", format_bytes(done).text);
        return;
    }
    double share = MIN((double)done / (double)total, 1);
    g_autofree char *bar = g_strnfill((gsize)(share * BAR_WIDTH), '#');
    fprintf(stderr, "\rreading [%-*s] %3.0f%% of %s\033[K", BAR_WIDTH, bar, share * 100,
            format_bytes(total).text);
}

static void *keep_drawing(void *data)
{
    Progress *progress = data;
    if (g_async_queue_timeout_pop(progress->stop, FIRST_DRAW_US))
        return NULL;
    do
        draw(progress->input);
    while (!g_async_queue_timeout_pop(progress->stop, REDRAW_US));
    fputs("\r\033[K", stderr);
    return NULL;
}

Progress *progress_start(const Input *input)
{
    if (!isatty(STDERR_FILENO))
        return NULL;
    Progress *progress = g_new(Progress, 1);
    *progress = (Progress){input, g_async_queue_new(), NULL};
    progress->thread = g_thread_new("progress", keep_drawing, progress);
    return progress;
}

void progress_stop(Progress *progress)
{
    g_async_queue_push(progress->stop, progress);
    g_thread_join(progress->thread);
    g_async_queue_unref(progress->stop);
    g_free(progress);
}
