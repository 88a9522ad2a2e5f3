#include "record/slow_saves.h"

#include "base/units.h"

#include <sys/stat.h>

/* Slow requests come in bunches, and one file should hold a whole bunch. */
enum { AFTERMATH_SHARE = 10 };
#define LONGEST_AFTERMATH SECOND

void slow_saves_note(SlowSaves *saves, const RawMark *reply)
{
    const RecordOptions *options = saves->options;
    const RawExchange *request = &reply->exchange;
    int64_t time = (int64_t)reply->event.time;
    int64_t slow_since = (int64_t)request->began + options->save_if_slower;
    if (!options->save_if_slower || time < slow_since ||
        (request->flags & (RAW_UNANSWERED | RAW_SILENT)) || saves->last_number > options->max_saves)
        return;
    /* A long reply has many writes, and gets one file. */
    if ((request->flags & RAW_CONTINUED) && slow_since < saves->saved_at)
        return;
    if (!saves->due) {
        saves->due = time + MIN(options->last / AFTERMATH_SHARE, LONGEST_AFTERMATH);
        saves->slowest = 0;
    }
    saves->slowest = MAX(saves->slowest, time - (int64_t)request->began);
}

/* The files of an earlier run stay, so that a restart neither loses them nor adds to the limit. */
char *slow_saves_take_path(SlowSaves *saves)
{
    const char *path = saves->options->path;
    int stem = (int)(strlen(path) - (g_str_has_suffix(path, ".ww") ? strlen(".ww") : 0));
    saves->saved_at = saves->due;
    saves->due = 0;
    while (++saves->last_number <= saves->options->max_saves) {
        g_autofree char *numbered = g_strdup_printf("%.*s.%u.ww", stem, path, saves->last_number);
        if (lstat(numbered, &(struct stat){0}) != 0)
            return g_steal_pointer(&numbered);
    }
    return NULL;
}
