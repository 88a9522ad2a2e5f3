/* The stages of the recorder that need no kernel. */
#include "base/units.h"
#include "record/holdback.h"
#include "record/lender.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The sampling is that of draw() in stacks.bpf.h. Lending each sample to the waits that follow it
 * would give the rare, longer kind too much here. */
static void lent_stacks_keep_their_shares(G_GNUC_UNUSED void **state)
{
    static const int64_t lengths[] = {0, 5 * MICROSECOND, 60 * MICROSECOND, 450 * MICROSECOND};
    static const StackId loop[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 1, 1, 2, 2, 3};
    int64_t truth[G_N_ELEMENTS(lengths)] = {0}, given[G_N_ELEMENTS(lengths)] = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Lender lender = {0};
    int64_t due = 0;
    for (size_t i = 0; i < 2000000; i++) {
        StackId stack = loop[i % G_N_ELEMENTS(loop)];
        int64_t ns = lengths[stack];
        truth[stack] += ns;
        due -= ns;
        if (due <= 0) {
            due += g_rand_int_range(random, MILLISECOND / 2, 3 * MILLISECOND / 2);
            lender_add(&lender, stack, MILLISECOND - ns);
        } else {
            stack = lender_lend(&lender, ns);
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
    g_autoptr(Holdback) held = holdback_new((EventSink){collect, released});
    Ticket gone = holdback_add(held, &(Event){.time = 10, .tid = 1});
    Ticket kept = holdback_add(held, &(Event){.time = 20, .tid = 3});
    holdback_add(held, &(Event){.time = 30, .tid = 5});
    holdback_add(held, &(Event){.time = 25, .tid = 6});
    holdback_release(held, 15);
    holdback_insert(held, &(Event){.time = 20, .tid = 4});
    holdback_insert(held, &(Event){.time = 5, .tid = 2});
    holdback_set_stack(held, gone, 8);
    holdback_set_stack(held, kept, 9);
    holdback_release(held, MAX_TIME);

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
    const struct CMUnitTest tests[] = {cmocka_unit_test(lent_stacks_keep_their_shares),
                                       cmocka_unit_test(late_news_finds_its_place)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
