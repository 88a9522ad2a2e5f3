#include "query/replay/writer.h"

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
    record_set_add(&writer.factors, &(double){1});
    writer.queueing = queue_weight(&writer, NULL);
    for (size_t i = 0; i < count; i++)
        writer.speeds_up |= changes[i].factor < 1;

    Script *script = g_new(Script, 1);
    *script =
        (Script){g_array_new(false, false, sizeof(Part)), cast_find_pools(cast),
                 g_array_new(false, false, sizeof(double)), cast->channels.count, writer.queueing};
    const Role *lead = find_lead(cast);
    for (uint32_t i = 0; i < cast->roles->len; i++) {
        Role *role = cast->roles->pdata[i];
        Part part = {.pool = role->pool, .weight = queue_weight(&writer, role->thread->name)};
        part.required = required_readings(role, lead);
        part.steps = write_steps(&writer, role, role == lead);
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
