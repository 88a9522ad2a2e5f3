#include "query/cause_track.h"

static void take_step(void *data, const PathStep *step)
{
    GArray *steps = data;
    if (step->end <= step->start)
        return;
    PathStep *last = steps->len ? &g_array_index(steps, PathStep, steps->len - 1) : NULL;
    if (last && last->cause == step->cause && last->thread == step->thread &&
        (last->start == step->end || last->end == step->start)) {
        last->start = MIN(last->start, step->start);
        last->end = MAX(last->end, step->end);
    } else {
        g_array_append_val(steps, *step);
    }
}

static int compare_starts(const void *a, const void *b)
{
    int64_t first = ((const PathStep *)a)->start;
    int64_t second = ((const PathStep *)b)->start;
    return (first > second) - (first < second);
}

CauseTrack *cause_track_new(const Study *study, const Focus *focus)
{
    CauseTrack *track = g_new(CauseTrack, 1);
    *track = (CauseTrack){.focus = focus->name,
                          .steps = g_array_new(false, false, sizeof(PathStep)),
                          .causes = g_ptr_array_new()};
    track->diagnosis = study_diagnose(study, focus, &(PathVisitor){take_step, track->steps});
    g_array_sort(track->steps, compare_starts);
    g_ptr_array_set_size(track->causes, (int)track->diagnosis->causes->len);
    for (guint i = 0; i < track->diagnosis->causes->len; i++) {
        Cause *cause = track->diagnosis->causes->pdata[i];
        track->causes->pdata[cause->id] = cause;
    }
    return track;
}

void cause_track_free(CauseTrack *track)
{
    diagnosis_free(track->diagnosis);
    g_array_unref(track->steps);
    g_ptr_array_unref(track->causes);
    g_free(track);
}
