#include "present/timeline/cause_path.h"

#include "base/record_set.h"

struct CausePath {
    const GArray *steps;
    RecordSet keys;
    uint32_t *key_of; /* by step */
};

CausePath *cause_path_new(const Blame *blame)
{
    CausePath *path = g_new(CausePath, 1);
    *path = (CausePath){blame->steps, .key_of = g_new(uint32_t, blame->steps->len)};
    record_set_init(&path->keys, sizeof(PathKey));
    for (guint i = 0; i < blame->steps->len; i++) {
        const BlameStep *step = &g_array_index(blame->steps, BlameStep, i);
        path->key_of[i] = record_set_add(&path->keys, &(PathKey){step->cause, step->thread});
    }
    return path;
}

void cause_path_free(CausePath *path)
{
    record_set_clear(&path->keys);
    g_free(path->key_of);
    g_free(path);
}

static Item step_item(const Track *track, uint32_t index)
{
    const CausePath *path = track->data;
    const BlameStep *step = &g_array_index(path->steps, BlameStep, index);
    return (Item){step->start, step->end,
                  .look = {.key = path->key_of[index], .other = NO_THREAD, .cpu = NO_CPU}};
}

Track *cause_path_track(CausePath *path)
{
    Track *track = track_new(path->keys.count);
    track->item_count = path->steps->len;
    track->item = step_item;
    track->data = path;
    return track;
}

PathKey cause_path_key(const CausePath *path, uint32_t key)
{
    return *(const PathKey *)record_set_at(&path->keys, key);
}
