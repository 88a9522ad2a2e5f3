#include "present/timeline/cause_path.h"

#include "base/record_set.h"

/* Summaries of shared moments begin at about this many boxes to the whole path. */
enum { FINEST_SHARED_BOXES = 1 << 20 };

typedef struct {
    Span span;
    uint32_t key;
} KeyedStep;

struct CausePath {
    const Blame *blame;
    RecordSet keys;
    GArray *unshared; /* KeyedStep */
};

static const BlameStep *step_at(const CausePath *path, uint32_t index)
{
    return &g_array_index(path->blame->steps, BlameStep, index);
}

static uint32_t key_of(CausePath *path, const BlameStep *step)
{
    return record_set_add(
        &path->keys, &(PathKey){step->cause, step->thread, {step->site, step->passed_through}});
}

CausePath *cause_path_new(const Blame *blame)
{
    CausePath *path = g_new(CausePath, 1);
    *path = (CausePath){blame, .unshared = g_array_new(false, false, sizeof(KeyedStep))};
    record_set_init(&path->keys, sizeof(PathKey));
    for (guint i = 0; i < blame->steps->len; i++) {
        const BlameStep *step = step_at(path, i);
        KeyedStep keyed = {{step->start, step->end}, key_of(path, step)};
        if (!step->sharing)
            g_array_append_val(path->unshared, keyed);
    }
    return path;
}

void cause_path_free(CausePath *path)
{
    record_set_clear(&path->keys);
    g_array_unref(path->unshared);
    g_free(path);
}

static Item step_item(const Track *track, uint32_t index)
{
    const CausePath *path = track->data;
    KeyedStep keyed = g_array_index(path->unshared, KeyedStep, index);
    return (Item){keyed.span.start, keyed.span.end,
                  .attributes = {.key = keyed.key, .other = NO_THREAD, .cpu = NO_CPU}};
}

Track *cause_path_track(CausePath *path)
{
    Track *track = track_new(path->keys.count);
    track->item_count = path->unshared->len;
    track->item = step_item;
    track->data = path;
    return track;
}

Track *cause_path_shared_track(CausePath *path)
{
    guint count = path->blame->steps->len;
    if (path->unshared->len == count)
        return NULL;
    Track *track = track_new(path->keys.count);
    Level *level = track_add_level(track, path->blame->elapsed / FINEST_SHARED_BOXES + 1);
    for (guint i = 0; i < count; i++) {
        const BlameStep *step = step_at(path, i);
        if (!step->sharing)
            continue;
        if (step->sharing == FIRST_SHARE)
            g_array_append_val(level->boxes,
                               ((Box){.start = step->start, .first_share = level->shares->len}));
        Box *box = &g_array_index(level->boxes, Box, level->boxes->len - 1);
        box->end = step->end;
        box->share_count++;
        g_array_append_val(level->shares, ((Share){step->end - step->start, key_of(path, step)}));
    }
    return track;
}

PathKey cause_path_key(const CausePath *path, uint32_t key)
{
    return *(const PathKey *)record_set_at(&path->keys, key);
}
