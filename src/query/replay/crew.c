/* Workers that take their jobs from one queue stay busy and end together, whatever their speeds.
 * If one gets faster it takes jobs from the others, so the change is spread over all of them. */
#include "query/replay/cast.h"

enum {
    SAME_END_PART = 10, /* of their lives */
    MIN_EXCHANGES = 5,
};
#define UNEVEN_SHARES 1.15

static int by_parent_then_end(const void *left, const void *right)
{
    const Role *a = *(const Role *const *)left;
    const Role *b = *(const Role *const *)right;
    if (a->thread->parent != b->thread->parent)
        return a->thread->parent < b->thread->parent ? -1 : 1;
    return (a->thread->end > b->thread->end) - (a->thread->end < b->thread->end);
}

static bool work_together(const Role *first, const Role *other)
{
    Span a = role_span(first);
    Span b = role_span(other);
    int64_t slack = (a.end - a.start) / SAME_END_PART;
    return first->thread->parent == other->thread->parent && ABS(a.start - b.start) <= slack &&
           ABS(a.end - b.end) <= slack;
}

/* Equal fixed shares also end together. Unequal dealings with one producer rule those out. */
static bool share_a_queue(Role *const *crew, uint32_t count)
{
    uint32_t fewest = UINT32_MAX;
    uint32_t most = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (crew[i]->partner != crew[0]->partner)
            return false;
        fewest = MIN(fewest, crew[i]->exchanges);
        most = MAX(most, crew[i]->exchanges);
    }
    return fewest >= MIN_EXCHANGES && most > fewest * UNEVEN_SHARES;
}

/* As the stages of a pipeline do, or threads at a barrier. */
static bool wait_for_each_other(const Cast *cast, Role *const *crew, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const Role *partner =
            crew[i]->exchanges >= MIN_EXCHANGES ? cast->role_of[crew[i]->partner] : NULL;
        if (partner && role_is_busy(partner) && work_together(crew[0], partner))
            return true;
    }
    return false;
}

static void balance(Role *const *crew, uint32_t count, const Change *changes, size_t change_count)
{
    bool is_sure = share_a_queue(crew, count);
    double jobs = 0;
    double rate = 0;
    for (uint32_t i = 0; i < count; i++) {
        double share = is_sure ? crew[i]->exchanges : crew[i]->running;
        double factor = change_factor(changes, change_count, CAUSE_CPU, crew[i]->thread->name);
        jobs += share;
        rate += share / MAX(factor, DBL_EPSILON);
    }
    for (uint32_t i = 0; i < count; i++) {
        crew[i]->crew_speed = jobs / rate;
        crew[i]->crew_readings = is_sure ? IN_LOOSE | IN_LIKELY : IN_LOOSE;
    }
}

void cast_find_crews(Cast *cast, const Change *changes, size_t count)
{
    g_autoptr(GPtrArray) workers = g_ptr_array_new();
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *role = cast->roles->pdata[i];
        if (role->in_focus && role_is_busy(role))
            g_ptr_array_add(workers, role);
    }
    g_ptr_array_sort(workers, by_parent_then_end);
    Role **all = (Role **)workers->pdata;
    for (uint32_t first = 0, end; first < workers->len; first = end) {
        for (end = first + 1; end < workers->len && work_together(all[first], all[end]);)
            end++;
        if (end - first > 1 && !wait_for_each_other(cast, all + first, end - first))
            balance(all + first, end - first, changes, count);
    }
}
