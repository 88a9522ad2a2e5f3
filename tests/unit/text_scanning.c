/* The vector code, and the portable code that stands in for it, against plain loops. */
#include "formats/text/newlines.h"
#include "formats/text/words.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { MAX_SIZE = 5 * NEWLINE_BLOCK };

static void check_scanner(NewlineScanner scan)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        char text[MAX_SIZE] = "";
        uint32_t expected[MAX_SIZE];
        uint32_t found[MAX_SIZE + NEWLINE_SLACK];
        size_t size = round % (MAX_SIZE + 1);
        size_t count = 0;
        int one_in = g_rand_int_range(random, 1, 100);
        for (size_t i = 0; i < size; i++) {
            text[i] = (char)(g_rand_int(random) % one_in ? g_rand_int(random) : '\n');
            if (text[i] == '\n')
                expected[count++] = i + 1;
        }
        assert_int_equal(scan(text, size, found), count);
        assert_memory_equal(found, expected, count * sizeof *found);
    }
}

static void the_portable_scanner_finds_every_newline(G_GNUC_UNUSED void **state)
{
    check_scanner(scan_newlines_portably);
}

static void so_does_the_one_for_this_cpu(G_GNUC_UNUSED void **state)
{
    check_scanner(newline_scanner());
}

static void both_ways_of_matching_bytes_are_exact(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 10000; round++) {
        char text[MATCH_WIDTH];
        char wanted = (char)round;
        uint32_t expected = 0;
        for (int i = 0; i < MATCH_WIDTH; i++) {
            text[i] = (char)(wanted ^ (1 << g_rand_int_range(random, 0, 12)));
            expected |= (uint32_t)(text[i] == wanted) << i;
        }
        assert_int_equal(match_bytes(text, wanted), expected);
        assert_int_equal(match_bytes_portably(text, wanted), expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portable_scanner_finds_every_newline),
        cmocka_unit_test(so_does_the_one_for_this_cpu),
        cmocka_unit_test(both_ways_of_matching_bytes_are_exact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
