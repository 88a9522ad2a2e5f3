/* A thread that has long been on its own and then waits for a moment has met a lock. Had it come at
 * another time it would have met another holder, or none: it does not depend on this one. */
#include "graph/builder.h"

#include "graph/infer/thresholds.h"

/* Since a thread last depended on another. */
typedef struct {
    int64_t since;
    int64_t waited; /* by chance */
} Independence;

/* By thread, the oldest thread that the trace shows it to descend from. */
static ThreadId *find_ancestors(const Model *model)
{
    ThreadId *ancestors = g_new(ThreadId, model_thread_count(model));
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        ThreadId parent = model_thread(model, id)->parent;
        ancestors[id] = parent < id ? ancestors[parent] : id;
    }
    return ancestors;
}

static bool are_related(const Model *model, const ThreadId *ancestors, ThreadId a, ThreadId b)
{
    if (ancestors[a] == ancestors[b])
        return true;
    int32_t pid = model_thread(model, ancestors[a])->pid;
    return pid != NO_TID && pid == model_thread(model, ancestors[b])->pid;
}

/* Waits for outsiders, such as the kernel's workers, are part of being on one's own as far as the
 * program's other threads are concerned. */
static void tag_waits(WaitGraph *graph, const Thread *thread, const ThreadId *ancestors)
{
    Independence of_anybody = {thread->start};
    Independence of_relatives = {thread->start};
    for (uint32_t index = 0; index < history_count(graph->history, thread->id); index++) {
        Interval wait = graph_interval(graph, thread->id, index);
        if (wait.wake != WAKE_THREAD || wait.other == thread->id)
            continue;
        unsigned tags = graph_tags(graph, thread->id, index);
        if (tags & TAG_EXIT)
            continue;
        bool related = are_related(graph->model, ancestors, thread->id, wait.other);
        Independence *alone = related ? &of_relatives : &of_anybody;
        alone->waited += wait.end - wait.start;
        bool is_reply = wait.source != NULL;
        if (alone->waited < (wait.start - alone->since) / CHANCE_PART && !is_reply &&
            !(tags & TAG_REPEATED))
            graph_add_tags(graph, thread->id, index, TAG_CHANCE);
        else
            *alone = of_anybody = (Independence){wait.end};
    }
}

void infer_chance_waits(WaitGraph *graph)
{
    g_autofree ThreadId *ancestors = find_ancestors(graph->model);
    for (ThreadId id = 0; id < graph->threads->len; id++) {
        if (graph_thread(graph, id)->has & HAS_THREAD_WAKE)
            tag_waits(graph, model_thread(graph->model, id), ancestors);
    }
}
