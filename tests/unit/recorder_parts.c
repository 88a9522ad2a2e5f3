/* The stages of the recorder that need no kernel. */
#include "base/units.h"
#include "record/reorder_buffer.h"
#include "record/stack_sampler.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The sampling is that of draw() in stacks.bpf.h. Giving each sample to the waits that follow it
 * would give the rare, longer kind too much here. */
static void sampled_stacks_keep_their_shares(G_GNUC_UNUSED void **state)
{
    static const int64_t lengths[] = {0, 5 * MICROSECOND, 60 * MICROSECOND, 450 * MICROSECOND};
    static const StackId loop[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 1, 2, 2, 3};
    int64_t truth[G_N_ELEMENTS(lengths)] = {0}, given[G_N_ELEMENTS(lengths)] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    StackSampler sampler = {0};
    int64_t due = 0;
    for (size_t i = 0; i < 2000000; i++) {
        StackId stack = loop[i % G_N_ELEMENTS(loop)];
        int64_t ns = lengths[stack];
        truth[stack] += ns;
        due -= ns;
        if (due <= 0) {
            due += g_rand_int_range(random, MILLISECOND / 2, 3 * MILLISECOND / 2);
            stack_sampler_add(&sampler, stack, MILLISECOND - ns);
        } else {
            stack = stack_sampler_take(&sampler, ns);
        }
        given[stack] += ns;
    }
    for (size_t stack = 1; stack < G_N_ELEMENTS(lengths); stack++)
        assert_in_range(given[stack], truth[stack] * 95 / 100, truth[stack] * 105 / 100);
}

static void collect(void *released, const Event *events, size_t count)
{
    g_array_append_vals(released, events, (guint)count);
}

static void late_news_finds_its_place(G_GNUC_UNUSED void **state)
{
    g_autoptr(GArray) released = g_array_new(false, false, sizeof(Event));
    g_autoptr(ReorderBuffer) held = reorder_buffer_new((EventSink){collect, released});
    Ticket gone = reorder_buffer_add(held, &(Event){.time = 10, .tid = 1});
    Ticket kept = reorder_buffer_add(held, &(Event){.time = 20, .tid = 3});
    reorder_buffer_add(held, &(Event){.time = 30, .tid = 5});
    reorder_buffer_add(held, &(Event){.time = 25, .tid = 6});
    reorder_buffer_release(held, 15);
    reorder_buffer_insert(held, &(Event){.time = 20, .tid = 4});
    reorder_buffer_insert(held, &(Event){.time = 5, .tid = 2});
    reorder_buffer_set_stack(held, gone, 8);
    reorder_buffer_set_stack(held, kept, 9);
    reorder_buffer_release(held, MAX_TIME);

    static const int64_t times[] = {10, 10, 20, 20, 30, 30};
    assert_int_equal(released->len, G_N_ELEMENTS(times));
    for (guint i = 0; i < released->len; i++) {
        const Event *event = &g_array_index(released, Event, i);
        assert_int_equal(event->tid, i + 1);
        assert_int_equal(event->time, times[i]);
        assert_int_equal(event->stack, event->tid == 3 ? 9 : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sampled_stacks_keep_their_shares),
                                       cmocka_unit_test(late_news_finds_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
