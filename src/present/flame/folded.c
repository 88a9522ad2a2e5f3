#include "present/flame/folded.h"

#include "present/escape.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const char *stack;
    Amount amount;
} Line;

/* As stackcollapse-perf.pl has it, so that what reads its output can read ours. */
static char *spell(ProfileNode node)
{
    GString *text = g_string_new(NULL);
    for (const char *at = printable(node.name); *at; at++) {
        if (node.kind == NODE_THREAD && *at == ' ')
            g_string_append_c(text, '_');
        else if (node.kind == NODE_THREAD || (*at != '"' && *at != '\''))
            g_string_append_c(text, *at == ';' ? ':' : *at);
    }
    if (text->len == 0)
        g_string_append_c(text, '_');
    return g_string_free(text, false);
}

/* `spellings` remembers them by name, for threads and for the other frames. */
static const char *spelling_of(GHashTable *spellings[2], ProfileNode node)
{
    GHashTable *known = spellings[node.kind == NODE_THREAD];
    char *spelling = g_hash_table_lookup(known, node.name);
    if (!spelling) {
        spelling = spell(node);
        g_hash_table_insert(known, (void *)node.name, spelling);
    }
    return spelling;
}

static GArray *lines_of(const Profile *profile, GStringChunk *texts)
{
    g_autoptr(GHashTable) frames = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GString) stack = g_string_new(NULL);
    GArray *lines = g_array_new(false, false, sizeof(Line));
    for (guint i = 0; i < profile->entries->len; i++) {
        const ProfileEntry *entry = &g_array_index(profile->entries, ProfileEntry, i);
        g_ptr_array_set_size(path, 0);
        for (NodeId id = entry->node; id; id = profile_node(profile, id).parent)
            g_ptr_array_add(path, (void *)spelling_of((GHashTable *[]){frames, threads},
                                                      profile_node(profile, id)));
        g_string_truncate(stack, 0);
        for (guint depth = path->len; depth-- > 0;) {
            g_string_append(stack, path->pdata[depth]);
            g_string_append(stack, depth ? ";" : "");
        }
        Line line = {g_string_chunk_insert_const(texts, stack->str), entry->amount};
        g_array_append_val(lines, line);
    }
    return lines;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const Line *)a)->stack, ((const Line *)b)->stack);
}

void write_folded(FILE *out, const Profile *profile)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    g_autoptr(GArray) lines = lines_of(profile, texts);
    g_array_sort(lines, compare_lines);
    for (guint i = 0; i < lines->len;) {
        Line line = g_array_index(lines, Line, i++);
        while (i < lines->len && g_array_index(lines, Line, i).stack == line.stack)
            amount_add(&line.amount, g_array_index(lines, Line, i++).amount);
        fprintf(out, "%s %" PRId64 "\n", line.stack, line.amount.weight);
    }
}
