#include "present/timeline/cause_path.h"

#include "base/record_set.h"

typedef struct {
    int64_t start, end;
    uint32_t key;
} Step;

struct CausePath {
    RecordSet keys;
    GArray *steps;
};

CausePath *cause_path_new(void)
{
    CausePath *path = g_new(CausePath, 1);
    record_set_init(&path->keys, sizeof(PathKey));
    path->steps = g_array_new(false, false, sizeof(Step));
    return path;
}

void cause_path_free(CausePath *path)
{
    record_set_clear(&path->keys);
    g_array_unref(path->steps);
    g_free(path);
}

static void take_step(void *data, const PathStep *taken)
{
    CausePath *path = data;
    if (taken->start >= taken->end)
        return;
    Step step = {taken->start, taken->end,
                 record_set_add(&path->keys, &(PathKey){taken->cause, taken->thread})};
    g_array_append_val(path->steps, step);
}

PathVisitor cause_path_visitor(CausePath *path)
{
    return (PathVisitor){take_step, path};
}

static int by_start(const void *a, const void *b)
{
    int64_t left = ((const Step *)a)->start;
    int64_t right = ((const Step *)b)->start;
    return (left > right) - (left < right);
}

static void join_neighbours(GArray *steps)
{
    Step *all = (Step *)steps->data;
    guint kept = 0;
    for (guint i = 0; i < steps->len; i++) {
        if (kept && all[kept - 1].key == all[i].key && all[kept - 1].end == all[i].start)
            all[kept - 1].end = all[i].end;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(steps, kept);
}

static Item step_item(const Track *track, uint32_t index)
{
    const Step *step = &g_array_index((const GArray *)track->data, Step, index);
    return (Item){step->start, step->end,
                  .look = {.key = step->key, .other = NO_THREAD, .cpu = NO_CPU}};
}

Track *cause_path_track(CausePath *path)
{
    g_array_sort(path->steps, by_start);
    join_neighbours(path->steps);
    Track *track = track_new(path->keys.count);
    track->item_count = path->steps->len;
    track->item = step_item;
    track->data = path->steps;
    return track;
}

PathKey cause_path_key(const CausePath *path, uint32_t key)
{
    return *(const PathKey *)record_set_at(&path->keys, key);
}
