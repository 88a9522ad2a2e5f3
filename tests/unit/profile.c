#include "base/intern.h"
#include "query/profile/layout.h"
#include "query/profile/profiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static void a_summary_adds_up_its_totals(G_GNUC_UNUSED void **state)
{
    g_autoptr(Model) model = model_new(WHOLE_TRACE);
    g_autoptr(Profiler) profiler = profiler_new(model, (ProfileOptions){0});
    Trace *trace = model_trace(model);
    trace->summary = trace->scoped = true;
    StackId nap = stack_push(trace->stacks, 0, &(Frame){intern_string("nap")});
    Event events[] = {
        {.wait_total = {700, 3, TASK_SLEEPING}},
        {.wait_total = {300, 1, TASK_SLEEPING}},
        {.wait_total = {50, 4, TASK_RUNNABLE}},
        {.wait_total = {20, 2, TASK_BLOCKED, ANSWER_YES}},
    };
    for (Event *event = events; event < events + G_N_ELEMENTS(events); event++) {
        event->kind = EVENT_WAIT_TOTAL;
        event->tid = 7;
        event->cpu = NO_CPU;
        event->stack = nap;
    }
    EventSink sink = model_sink(model);
    sink.take(sink.data, events, G_N_ELEMENTS(events));
    model_finish(model);

    g_autoptr(Profile) profile = profiler_finish(profiler, NULL, NULL);
    g_autoptr(GArray) boxes = layout_profile(profile, 0);
    const Amount *total = g_array_index(boxes, Box, 0).total;
    assert_int_equal(profile->subject.mode, PROFILE_OFF);
    assert_int_equal(total[ACTIVITY_SLEEP].weight, 1000);
    assert_int_equal(total[ACTIVITY_SLEEP].count, 4);
    assert_int_equal(total[ACTIVITY_RUNNABLE].weight, 50);
    assert_int_equal(total[ACTIVITY_IOWAIT].weight, 20);
}

static void a_huge_graph_keeps_its_widest_frames_and_all_its_weight(G_GNUC_UNUSED void **state)
{
    const int64_t leaves = 999;
    g_autoptr(Profile) profile = profile_new((ProfileSubject){0});
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    for (int weight = 1; weight <= leaves; weight++) {
        NodeId leaf = profile_child(profile, 0, NODE_USER, g_string_chunk_insert(names, "f"), NULL);
        profile_add(profile, (ProfileEntry){leaf, .amount = {weight}});
    }
    g_autoptr(GArray) boxes = layout_profile(profile, 0.001); /* of 499,500 */
    const Box *root = &g_array_index(boxes, Box, 0);
    assert_int_equal(boxes->len, 1 + 500);
    assert_int_equal(root->total[ACTIVITY_RUNNING].weight, leaves * (leaves + 1) / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_summary_adds_up_its_totals),
        cmocka_unit_test(a_huge_graph_keeps_its_widest_frames_and_all_its_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
