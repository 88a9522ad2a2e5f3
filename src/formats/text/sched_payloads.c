/* Switches and wake-ups: nearly all the lines of a trace, so nearly all the time of reading one.
 * A name may hold anything, even "pid=1" or " ==> ", but at most 15 bytes of it. */
#include "formats/text/sched_payloads.h"

HOT TaskState state_from_text(Text text)
{
    /* The commonest three, without a branch between them. */
    static const uint8_t by_letter[256] = {
        ['R'] = TASK_RUNNABLE, ['S'] = TASK_SLEEPING, ['D'] = TASK_BLOCKED};
    TaskState state = by_letter[(uint8_t)*text.at];
    if (G_LIKELY(text_length(text) == 1 && state))
        return state;
    Text digits = text;
    int64_t number;
    if (take_integer(&digits, &number))
        return task_state_from_number((uint64_t)number);
    return task_state_from_letters(text.at, text_length(text));
}

HOT bool take_priority(Text *text, int16_t *priority)
{
    int64_t value;
    if (!take_integer(text, &value))
        return false;
    *priority = (int16_t)value;
    return true;
}

/* Takes "NAME KEYpid=1 KEYprio=", which is too long for a name to imitate. */
HOT bool take_named_task(Text *text, const char *pid_key, const char *prio_key, Comm *comm,
                         int32_t *tid)
{
    for (Text rest = *text; !text_empty(rest);) {
        const char *sign = find_byte(rest, '=');
        Text name = {text->at, MIN(sign + 1, rest.end)};
        rest.at = name.end;
        if (take_last(&name, pid_key) && take_tid(&rest, tid) && take(&rest, prio_key)) {
            *comm = text_comm(name);
            *text = rest;
            return true;
        }
    }
    return false;
}

/* Vendors' kernels append fields, which are ignored. */
static bool decode_kernel_switch(Text text, Event *event)
{
    if (!take_named_task(&text, " prev_pid=", " prev_prio=", &event->change.prev_comm,
                         &event->change.prev_tid) ||
        !take_priority(&text, &event->change.prev_prio) || !take(&text, " prev_state="))
        return false;
    /* Perfetto's conversion has the letters of Linux 4.4, where the bit for preempted was W. */
    Text state = take_word(&text);
    event->change.prev_state = text_is(state, "W") ? TASK_PREEMPTED : state_from_text(state);
    return (take(&text, " ==> next_comm=") || take_through(&text, " next_comm=", NULL)) &&
           take_named_task(&text, " next_pid=", " next_prio=", &event->change.next_comm,
                           &event->change.next_tid) &&
           take_priority(&text, &event->change.next_prio);
}

/* The plugins print a deadline task's -1 with or without its sign. */
HOT bool take_last_priority(Text *text, int16_t *priority)
{
    uint64_t value;
    if (G_UNLIKELY(!take_last_decimal(text, &value))) {
        *priority = -1;
        return take_last(text, "4294967295");
    }
    *priority = (int16_t)(take_last(text, "-") ? -value : value);
    return true;
}

/* Takes ":PID [PRIO]", which leaves the name. */
HOT bool take_last_task(Text *text, int32_t *tid, int16_t *priority)
{
    return take_last(text, "]") && take_last_priority(text, priority) && take_last(text, " [") &&
           take_last_tid(text, tid) && take_last(text, ":");
}

/* Takes " STATE", or " (STATE)" as Linux 2.6.31 had it. */
HOT bool take_last_state(Text *text, uint8_t *state)
{
    Text word = {text->end, text->end};
    while (word.at > text->at && word.at[-1] != ' ')
        word.at--;
    text->end = word.at;
    if (G_UNLIKELY(take_last(&word, ")")) && take(&word, "("))
        take(text, "task ");
    *state = state_from_text(word);
    return take_last(text, " ");
}

/* Decodes "PREV:1 [120] S ==> NEXT" as split at the arrow that ends at `tip`. */
HOT bool split_plugin_switch(Text text, const char *tip, Event *event)
{
    Text prev = {text.at, tip};
    Text next = {tip, text.end};
    if (!take_last(&prev, " ==") || !take(&next, "> ") ||
        !take_last_state(&prev, &event->change.prev_state) ||
        !take_last_task(&prev, &event->change.prev_tid, &event->change.prev_prio))
        return false;
    event->change.prev_comm = text_comm(prev);
    event->change.next_comm = text_comm(next);
    return true;
}

/* Where names imitate the arrow, the right one follows the task that the line is about. */
static bool decode_plugin_switch(Text text, Event *event)
{
    if (!take_last_task(&text, &event->change.next_tid, &event->change.next_prio))
        return false;
    const char *first = NULL;
    for (const char *tip = find_byte(text, '>'); tip < text.end;
         tip = find_byte((Text){tip + 1, text.end}, '>')) {
        if (!split_plugin_switch(text, tip, event))
            continue;
        if (G_LIKELY(event->change.prev_tid == event->tid))
            return true;
        first = first ? first : tip;
    }
    return first && split_plugin_switch(text, first, event);
}

bool decode_switch(Text payload, Event *event)
{
    if (ends_with(payload, "]") && decode_plugin_switch(payload, event))
        return true;
    take_spaces(&payload);
    return take(&payload, "prev_comm=") && decode_kernel_switch(payload, event);
}

HOT void set_target_cpu(Event *event, uint64_t cpu)
{
    event->wake.target_cpu = cpu < MAX_CPUS ? cpu : NO_CPU;
}

/* Old kernels also traced wake-ups of a task that was awake. */
HOT void take_success(Text *text, Event *event)
{
    if (take_last(text, " success=0"))
        event->kind = EVENT_OTHER;
    else if (!take_last(text, " success=1"))
        take_last(text, "<CANT FIND FIELD success>"); /* an old plugin on a new kernel */
}

/* "comm=NAME pid=1 prio=120", and then the CPU among any other fields. */
static bool decode_keyed_wake(Text text, Event *event)
{
    Text fields;
    int64_t number;
    take_spaces(&text);
    if (!take(&text, "comm=") || !take_last_through(&text, " pid=", &fields) ||
        !take_tid(&fields, &event->wake.tid) || !take(&fields, " prio=") ||
        !take_priority(&fields, &event->wake.prio) || !find_integer(fields, "target_cpu=", &number))
        return false;
    event->wake.comm = text_comm(text);
    set_target_cpu(event, (uint64_t)number);
    if (find_integer(fields, "success=", &number) && number == 0)
        event->kind = EVENT_OTHER;
    return true;
}

/* The same with no fields but the usual ones, from the right, after " target_cpu=". */
HOT bool decode_usual_wake(Text text, Event *event)
{
    take_success(&text, event);
    if (!take_last_priority(&text, &event->wake.prio) || !take_last(&text, " prio=") ||
        !take_last_tid(&text, &event->wake.tid) || !take_last(&text, " pid="))
        return false;
    take_spaces(&text);
    if (!take(&text, "comm="))
        return false;
    event->wake.comm = text_comm(text);
    return true;
}

/* "NAME:1 [120] success=1", after " CPU:". */
HOT bool decode_plugin_wake(Text text, Event *event)
{
    take_success(&text, event);
    if (!take_last_task(&text, &event->wake.tid, &event->wake.prio))
        return false;
    event->wake.comm = text_comm(text);
    return true;
}

/* Linux 2.6.31 had "task NAME:1 [120] success=1 [000]", and earlier ones no CPU. */
static bool decode_ancient_wake(Text text, Event *event)
{
    Text rest = text;
    uint64_t cpu;
    event->wake.target_cpu = NO_CPU;
    if (take_last(&rest, "]") && take_last_decimal(&rest, &cpu) && take_last(&rest, " [") &&
        (ends_with(rest, "success=1") || ends_with(rest, "success=0"))) {
        set_target_cpu(event, cpu);
        text = rest;
    }
    take(&text, "task ");
    return !ends_with(text, "]") && decode_plugin_wake(text, event);
}

bool decode_wake(Text payload, Event *event)
{
    Text text = payload;
    uint64_t cpu;
    if (take_last_decimal(&text, &cpu)) {
        set_target_cpu(event, cpu);
        if (take_last(&text, " CPU:"))
            return decode_plugin_wake(text, event);
        if (take_last(&text, " target_cpu=") && decode_usual_wake(text, event))
            return true;
    }
    return decode_keyed_wake(payload, event) || decode_ancient_wake(payload, event);
}
