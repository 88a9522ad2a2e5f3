/* Turns each role's intervals and cues into steps. */
#include "analysis/replay/cpus.h"
#include "base/intern.h"

#include <string.h>

/* The most that a waker computes between two wake-ups of one broadcast. */
enum { BROADCAST_GAP = 250000 };
enum { UNSCALED }; /* the first factor is 1 */

typedef struct {
    Cast *cast;
    const Change *changes;
    size_t change_count;
    Bystanders *bystanders;
    RecordSet factors;
    double latency_factor;
    bool speeds_up;
} Writer;

/* Where the writing of one role has got to. */
typedef struct {
    Writer *writer;
    Role *role;
    GArray *steps;
    bool competes;
    double latency_share;
    uint32_t cue, vigil, naming;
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
    return record_set_add(&writer->factors, &factor);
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
        add_step(
            pen,
            (Action){STEP_SPEED, role->crew_readings, factor_index(pen->writer, role->crew_speed)},
            0);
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
    double rest = span.end - span.start - held.recorded;
    if (!pen->competes)
        add_delay(pen, rest, writer->latency_factor);
    else if (queue->state == STATE_RUNNABLE)
        add_delay(pen, MIN(rest, (span.end - span.start) * pen->latency_share),
                  writer->latency_factor);
    /* A thread with half as much to do is preempted half as often. */
    double exposure = queue->state == STATE_PREEMPTED ? pen->speed : 1;
    if (held.recorded > 0)
        add_delay(pen, held.recorded, exposure * held.scaled / held.recorded);
}

static void add_handover(Pen *pen, const Interval *wait)
{
    Cast *cast = pen->writer->cast;
    pen->was_woken = true;
    pen->readings = IN_ALL;
    if (cast_is_reaping(cast, wait))
        return;
    add_step(pen, (Action){STEP_AWAIT, IN_ALL, cast_wakeup_channel(cast, wait->other, pen->role)},
             0);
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

static void add_wait(Pen *pen, const Interval *wait, bool ends_run)
{
    /* A thread seen to wake another in its sleep lost events; it can be waited for, no more. */
    add_cues(pen, wait->start);
    pen->asleep_until = wait->end;
    add_cues(pen, wait->end);
    close_broadcast(pen);
    if (cast_follows(pen->writer->cast, wait))
        add_handover(pen, wait);
    else if (ends_run || wait->end < role_span(pen->role).end)
        add_outside_wait(pen, wait);
    pen->work_since = wait->end;
}

static void add_scene(Pen *pen, const Scene *scene, bool ends_run)
{
    pen->last_deadline = -1;
    for (uint32_t index = scene->first; index <= scene->last; index++) {
        Interval interval = scene_interval(pen->writer->cast, pen->role, scene, index);
        if (interval.state == STATE_RUNNING)
            add_run(pen, &interval);
        else if (state_wants_cpu(interval.state))
            add_queue(pen, &interval);
        else
            add_wait(pen, &interval, ends_run);
    }
}

static GArray *write_steps(Writer *writer, Role *role, bool ends_run)
{
    role_sort_cues(role);
    const Cast *cast = writer->cast;
    const Thread *thread = role->thread;
    Pen pen = {writer,
               role,
               g_array_new(false, false, sizeof(Step)),
               role_competes(role),
               role->runnable ? (double)role->wake_latency / role->runnable : 0,
               .speed = 1,

               .asleep_until = -1,
               .readings = IN_ALL};
    /* A thread that appears from nowhere does so at the recorded time. */
    int64_t late = role_span(role).start - cast->focus->start;
    add_pause(&pen, role->in_focus && !role->forked ? late : 0, 1, IN_ALL);
    set_speed(&pen,
              thread->names->len ? g_array_index(thread->names, Naming, 0).name : thread->name);
    for (uint32_t i = role->scenes->len; i-- > 0;)
        add_scene(&pen, &g_array_index(role->scenes, Scene, i), ends_run);
    add_cues(&pen, INT64_MAX);
    add_pause(&pen, 0, 1, IN_ALL);
    g_clear_pointer(&role->cues, g_array_unref);
    return pen.steps;
}

/* Of two threads that last to the end, the root counts unless it only sleeps; else the busier. */
static int64_t claim_to_lead(const Cast *cast, const Role *role)
{
    const Scene *scene = (Scene *)role->scenes->data;
    bool sleeps = scene_interval(cast, role, scene, scene->last).state == STATE_SLEEP;
    return role->thread->id == cast->focus->root && !sleeps ? INT64_MAX
                                                            : thread_active_ns(role->thread);
}

/* The thread whose end is the focus's end. */
static const Role *find_lead(const Cast *cast)
{
    const Role *lead = NULL;
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        const Role *role = cast->roles->pdata[i];
        if (!role->in_focus)
            break;
        int64_t later = lead ? role_span(role).end - role_span(lead).end : 1;
        if (later > 0 || (later == 0 && claim_to_lead(cast, role) > claim_to_lead(cast, lead)))
            lead = role;
    }
    return lead;
}

static unsigned required_readings(const Role *role, const Role *lead)
{
    if (role == lead)
        return IN_ALL;
    if (role->in_focus && role_exits(role))
        return IN_ALL & ~role->stopped;
    /* A thread that is cut off may have had work to finish, or just have been ticking. */
    Span span = role_span(role);
    return role->in_focus && role->running >= (span.end - span.start) / 10 ? IN_TIGHT : 0;
}

/* A change to a thread's work already shortens the waits behind it. */
static double queue_weight(const Writer *writer, const char *name)
{
    double weight = 1;
    for (size_t i = 0; i < writer->change_count; i++) {
        const Change *change = &writer->changes[i];
        if (change->kind == CAUSE_RUNQUEUE && change->name == name)
            weight *= change->factor;
    }
    return weight;
}

Script *cast_write_script(Cast *cast, const Change *changes, size_t count)
{
    if (cast->channels.count >= 1U << OPERAND_BITS)
        return NULL;
    g_autoptr(Bystanders) bystanders = bystanders_new(cast, changes, count);
    Writer writer = {cast, changes, count, bystanders};
    record_set_init(&writer.factors, sizeof(double));
    factor_index(&writer, 1);
    writer.latency_factor = factor_of(
        &writer, CAUSE_RUNQUEUE,
        intern_string(model_trace(cast->model)->scoped ? "<idle or untraced>" : "<idle>"));
    for (size_t i = 0; i < count; i++)
        writer.speeds_up |= changes[i].factor < 1;

    Script *script = g_new(Script, 1);
    *script = (Script){g_array_new(false, false, sizeof(Part)), cast_find_pools(cast),
                       g_array_new(false, false, sizeof(double)), cast->channels.count,
                       queue_weight(&writer, NULL)};
    const Role *lead = find_lead(cast);
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *role = cast->roles->pdata[i];
        Part part = {write_steps(&writer, role, role == lead), role->pool,
                     required_readings(role, lead), queue_weight(&writer, role->thread->name)};
        g_array_append_val(script->parts, part);
    }
    g_array_append_vals(script->factors, record_set_at(&writer.factors, 0), writer.factors.count);
    record_set_clear(&writer.factors);
    return script;
}

void script_free(Script *script)
{
    for (uint32_t i = 0; i < script->parts->len; i++)
        g_array_unref(g_array_index(script->parts, Part, i).steps);
    g_array_unref(script->parts);
    g_array_unref(script->pool_sizes);
    g_array_unref(script->factors);
    g_free(script);
}
