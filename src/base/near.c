#include "base/near.h"

#include <stdbool.h>
#include <string.h>

enum { MAX_COMPARED = 64, MAX_LISTED = 6, EDIT_COST = 100 };

typedef struct {
    const char *name;
    int distance;
} Candidate;

/* The edits that make `wanted` a part of `name`, and then the difference in length. */
static int distance(const char *wanted, const char *name)
{
    int columns = (int)strnlen(name, MAX_COMPARED);
    int rows = (int)strnlen(wanted, MAX_COMPARED);
    int cost[MAX_COMPARED + 1] = {0};
    for (int row = 1; row <= rows; row++) {
        int diagonal = cost[0];
        cost[0] = row;
        for (int column = 1; column <= columns; column++) {
            bool same = g_ascii_tolower(wanted[row - 1]) == g_ascii_tolower(name[column - 1]);
            int best = MIN(diagonal + !same, MIN(cost[column], cost[column - 1]) + 1);
            diagonal = cost[column];
            cost[column] = best;
        }
    }
    int least = rows;
    for (int column = 0; column <= columns; column++)
        least = MIN(least, cost[column]);
    return least * EDIT_COST + ABS(rows - columns);
}

static int nearest_first(const void *a, const void *b)
{
    const Candidate *left = a;
    const Candidate *right = b;
    return left->distance != right->distance ? left->distance - right->distance
                                             : strcmp(left->name, right->name);
}

char *nearest_names(const char *wanted, GHashTable *names)
{
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, names);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);)
        g_array_append_val(candidates, ((Candidate){name, distance(wanted, name)}));
    g_array_sort(candidates, nearest_first);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(candidates->len, MAX_LISTED); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "",
                               g_array_index(candidates, Candidate, i).name);
    return g_string_free(list, false);
}
