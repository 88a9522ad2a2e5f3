#include "query/replay/writer.h"

#include <string.h>

/* The most that a waker computes between two wake-ups of one broadcast. */
enum { BROADCAST_GAP = 250000 };

/* Where the writing of one role has got to. */
typedef struct {
    Writer *writer;
    Role *role;
    GArray *steps;
    bool competes, is_lead;

    uint32_t cue, vigil, collision, naming; /* the next of each */
    double speed;
    int64_t work;          /* not in a step yet, */
    int64_t work_since;    /* and when it began */
    int64_t awaited_until; /* the time of the last await */
    int64_t asleep_until;  /* the end of the last wait */
    unsigned readings;     /* in which that wait is replayed */
    int64_t last_deadline; /* or -1 */
    bool was_woken;        /* by a thread, since it last woke one */
    uint32_t broadcast_size;
    int64_t broadcast_start;
} Pen;

static uint32_t factor_index(Writer *writer, double factor)
{
    return factor == 1 ? UNSCALED : record_set_add(&writer->factors, &factor);
}

static double factor_of(const Writer *writer, CauseKind kind, const char *name)
{
    return change_factor(writer->changes, writer->change_count, kind, name);
}

static Step *last_step(const Pen *pen)
{
    return &g_array_index(pen->steps, Step, pen->steps->len - 1);
}

/* Threads that are woken together were at a barrier, which opens only when all have arrived. */
static void close_broadcast(Pen *pen)
{
    uint32_t size = pen->broadcast_size;
    pen->broadcast_size = 0;
    if (size < 2)
        return;
    uint32_t first = pen->steps->len - size;
    g_array_set_size(pen->steps, first + 2 * size);
    Step *meetings = &g_array_index(pen->steps, Step, first);
    Step *signals = memcpy(meetings + size, meetings, size * sizeof(Step));
    for (uint32_t i = 0; i < size; i++) {
        meetings[i] = (Step){
            i ? 0 : signals->work, 0, {STEP_MEET, IN_LIKELY | IN_TIGHT, signals[i].action.operand}};
        signals[i].action.readings = 0;
    }
    signals->work = 0;
}

static void append_step(Pen *pen, Action action, double delay)
{
    g_array_append_val(pen->steps, ((Step){pen->work, delay, action}));
    pen->work = 0;
}

static void add_step(Pen *pen, Action action, double delay)
{
    close_broadcast(pen);
    append_step(pen, action, delay);
}

static void add_pause(Pen *pen, double delay, double factor, unsigned readings)
{
    add_step(pen, (Action){STEP_PAUSE, readings, factor_index(pen->writer, factor)}, delay);
}

/* Time off the CPUs whose exact place among the work does not matter. */
static void add_delay(Pen *pen, double delay, double factor)
{
    if (delay <= 0)
        return;
    Step *last = last_step(pen);
    bool is_timed = last->action.kind == STEP_PAUSE || last->action.kind == STEP_DEADLINE;
    bool is_plain = last->action.kind == STEP_PAUSE && last->action.operand == UNSCALED &&
                    last->action.readings == pen->readings;
    if (factor == 1 && (!is_timed || is_plain)) {
        last->delay += delay;
        return;
    }
    int64_t work = pen->work;
    pen->work = 0;
    add_pause(pen, delay, factor, pen->readings);
    pen->work = work;
}

/* A waker that was itself woken has shown what it waits for. One that always found its input
 * ready, or arrived last, has not: it is taken to need its sleeper to be waiting. */
static void add_wakeup(Pen *pen, const Cue *cue)
{
    Action action = cue->action;
    int64_t since = cue->time - cue->slept;
    if (cue->slept == 0 || cue->time <= pen->asleep_until) {
        add_step(pen, action, 0);
        return;
    }
    if (pen->work > BROADCAST_GAP || since >= pen->broadcast_start || cue->is_reply)
        close_broadcast(pen);
    if (cue->is_reply && since < pen->work_since) {
        /* The request was in before the work on it began. */
        Step meeting = {0, 0, {STEP_MEET, IN_LIKELY | IN_TIGHT, action.operand}};
        g_array_append_val(pen->steps, meeting);
    }
    action.readings = pen->was_woken ? IN_TIGHT : IN_LIKELY | IN_TIGHT;
    if (pen->broadcast_size++ == 0)
        pen->broadcast_start = cue->time;
    append_step(pen, action, 0);
    pen->was_woken = false;
}

static void add_cue(Pen *pen, const Cue *cue)
{
    if (cue->is_wakeup)
        add_wakeup(pen, cue);
    else
        add_step(pen, cue->action, 0);
    if (cue->action.kind == STEP_AWAIT)
        pen->awaited_until = cue->time;
    pen->work_since = cue->time;
}

/* The next cue, if it is before `time` or is a signal at that time. */
static const Cue *take_cue(Pen *pen, int64_t time)
{
    if (pen->cue == pen->role->cues->len)
        return NULL;
    const Cue *cue = &g_array_index(pen->role->cues, Cue, pen->cue);
    if (cue->time > time || (cue->time == time && cue->action.kind != STEP_SIGNAL))
        return NULL;
    pen->cue++;
    return cue;
}

static void add_cues(Pen *pen, int64_t time)
{
    for (const Cue *cue; (cue = take_cue(pen, time));)
        add_cue(pen, cue);
}

static void set_speed(Pen *pen, const char *name)
{
    double speed = factor_of(pen->writer, CAUSE_CPU, name);
    if (speed != pen->speed)
        add_step(pen, (Action){STEP_SPEED, IN_ALL, factor_index(pen->writer, speed)}, 0);
    pen->speed = speed;
    const Role *role = pen->role;
    if (role->crew_readings && name == role->thread->name &&
        !G_APPROX_VALUE(role->crew_speed, speed, 1e-6)) {
        uint32_t shared = factor_index(pen->writer, role->crew_speed);
        add_step(pen, (Action){STEP_SPEED, role->crew_readings, shared}, 0);
    }
}

static void add_work(Pen *pen, int64_t start, int64_t end)
{
    const GArray *names = pen->role->thread->names;
    while (start < end) {
        int64_t until = end;
        const Naming *next =
            pen->naming + 1 < names->len ? &g_array_index(names, Naming, pen->naming + 1) : NULL;
        if (next && next->since < end)
            until = MAX(next->since, start);
        if (pen->competes)
            pen->work += until - start;
        else if (until > start)
            add_pause(pen, until - start, pen->speed, IN_ALL);
        if (until < end) {
            pen->naming++;
            set_speed(pen, next->name);
        }
        start = until;
    }
}

static void add_run(Pen *pen, const Interval *run)
{
    int64_t at = run->start;
    for (const Cue *cue; (cue = take_cue(pen, run->end));) {
        add_work(pen, at, cue->time);
        at = MAX(at, cue->time);
        add_cue(pen, cue);
    }
    add_work(pen, at, run->end);
}

/* The wait behind competing threads is left out: the replay makes its own. */
static void add_queue(Pen *pen, const Interval *queue)
{
    const Writer *writer = pen->writer;
    add_cues(pen, queue->start + 1);
    Span span = {queue->start, queue->end};
    Held held = bystanders_held(writer->bystanders, queue->cpu, span);
    if (!pen->competes) {
        held.scaled += (span.end - span.start - held.recorded) * writer->queueing;
        held.recorded = span.end - span.start;
    }
    /* A thread with half as much to do is preempted half as often. */
    double exposure = queue->state == STATE_PREEMPTED ? pen->speed : 1;
    if (held.recorded > 0)
        add_delay(pen, held.recorded, (float)(exposure * held.scaled / held.recorded));
}

static void add_handover(Pen *pen, const Interval *wait, uint32_t index)
{
    Cast *cast = pen->writer->cast;
    const GArray *collisions = pen->role->collisions;
    pen->readings = IN_ALL;
    if (collisions && pen->collision < collisions->len &&
        g_array_index(collisions, uint32_t, pen->collision) == index) {
        pen->collision++;
        add_pause(pen, wait->end - wait->start, 1, IN_ALL);
        return;
    }
    pen->was_woken = true;
    if (!cast_is_reaping(cast, wait)) {
        uint32_t channel = cast_wakeup_channel(cast, wait->other, pen->role);
        add_step(pen, (Action){STEP_AWAIT, IN_ALL, channel}, 0);
    }
    /* Where only some tasks are traced, one drops out of sight just before it wakes its parent. */
    add_delay(pen, wait->end - MAX(wait->start, cast->role_of[wait->other]->thread->end), 1);
}

static const Vigil *vigil_at(Pen *pen, const Interval *wait)
{
    const GArray *vigils = pen->role->vigils;
    for (; vigils && pen->vigil < vigils->len; pen->vigil++) {
        const Vigil *vigil = &g_array_index(vigils, Vigil, pen->vigil);
        if (wait->end <= vigil->end)
            return wait->start >= vigil->start ? vigil : NULL;
    }
    return NULL;
}

static void add_outside_wait(Pen *pen, const Interval *wait)
{
    Writer *writer = pen->writer;
    CauseName cause = wait->wake == WAKE_THREAD ? (CauseName){CAUSE_UNKNOWN}
                                                : wait_cause(writer->cast->model, wait);
    double factor = factor_of(writer, cause.kind, cause.name);
    int64_t length = MAX(wait->end - MAX(wait->start, pen->awaited_until), 0);
    const Vigil *vigil = vigil_at(pen, wait);
    pen->readings = vigil ? vigil->readings : IN_ALL;
    unsigned paced = pen->role->paced[cause.kind];
    unsigned readings = pen->readings;
    if (vigil) {
        pen->last_deadline = -1;
    } else if (cause.kind == CAUSE_UNKNOWN && writer->speeds_up) {
        /* It may have been a wait for the very thing that changes. */
        add_pause(pen, 0, 1, IN_ALL);
        readings = IN_LIKELY | IN_TIGHT;
    } else if (paced && pen->last_deadline >= 0) {
        add_step(pen, (Action){STEP_DEADLINE, paced, factor_index(writer, factor)},
                 wait->end - pen->last_deadline);
        readings &= ~paced;
    }
    add_pause(pen, length, factor, readings);
    if (paced && !vigil) {
        if (pen->last_deadline < 0)
            add_step(pen, (Action){STEP_DEADLINE, IN_ALL, UNSCALED}, 0);
        pen->last_deadline = wait->end;
    }
}

static void add_wait(Pen *pen, const Interval *wait, uint32_t index)
{
    /* A thread seen to wake another in its sleep lost events; it can be waited for, no more. */
    add_cues(pen, wait->start);
    pen->asleep_until = wait->end;
    add_cues(pen, wait->end);
    close_broadcast(pen);
    if (cast_follows(pen->writer->cast, wait))
        add_handover(pen, wait, index);
    else if (pen->is_lead || wait->end < role_span(pen->role).end)
        add_outside_wait(pen, wait);
    pen->work_since = wait->end;
}

static void add_scene(Pen *pen, const Scene *scene)
{
    pen->last_deadline = -1;
    for (uint32_t index = scene->first; index <= scene->last; index++) {
        Interval interval = scene_interval(pen->writer->cast, pen->role, scene, index);
        if (interval.state == STATE_RUNNING)
            add_run(pen, &interval);
        else if (state_wants_cpu(interval.state))
            add_queue(pen, &interval);
        else
            add_wait(pen, &interval, index);
    }
}

GArray *write_steps(Writer *writer, Role *role, bool is_lead)
{
    role_sort_cues(role);
    const Cast *cast = writer->cast;
    const Thread *thread = role->thread;
    Pen pen = {writer,
               role,
               g_array_new(false, false, sizeof(Step)),
               role_competes(role),
               is_lead,
               .speed = 1,
               .asleep_until = -1,
               .readings = IN_ALL};
    /* A thread that appears from nowhere does so at the recorded time. */
    int64_t late = role_span(role).start - cast->focus->start;
    add_pause(&pen, role->in_focus && !role->forked ? late : 0, 1, IN_ALL);
    set_speed(&pen,
              thread->names->len ? g_array_index(thread->names, Naming, 0).name : thread->name);
    for (uint32_t i = role->scenes->len; i-- > 0;)
        add_scene(&pen, &g_array_index(role->scenes, Scene, i));
    add_cues(&pen, INT64_MAX);
    add_pause(&pen, 0, 1, IN_ALL);
    g_clear_pointer(&role->cues, g_array_unref);
    return pen.steps;
}
