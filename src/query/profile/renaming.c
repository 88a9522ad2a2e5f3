#include "query/profile/renaming.h"

#include "base/intern.h"

#include <string.h>

enum { KERNEL_NAME_BYTES = 15, NOTABLE_PERCENT = 2 };

bool names_program(const char *thread, const char *file, size_t length)
{
    length = MIN(length, KERNEL_NAME_BYTES);
    return strlen(thread) == length && strncmp(thread, file, length) == 0;
}

static GHashTable *thread_names(const Profile *profile)
{
    GHashTable *names = g_hash_table_new(NULL, NULL);
    for (NodeId id = 1; id < profile->nodes.count; id++) {
        if (profile_node(profile, id).kind == NODE_THREAD)
            g_hash_table_add(names, (void *)profile_node(profile, id).name);
    }
    return names;
}

/* The name that `other` lacks: the focus's, else the only notable one, else NULL. */
static const char *unmatched_program(const Profile *profile, const Profile *other)
{
    g_autoptr(GHashTable) others = thread_names(other);
    g_autofree double *weights = profile_widths(profile);
    const char *focus = profile->subject.focus;
    const char *notable = NULL;
    guint notable_count = 0;
    for (NodeId id = 1; id < profile->nodes.count; id++) {
        ProfileNode node = profile_node(profile, id);
        if (node.kind != NODE_THREAD || g_hash_table_contains(others, node.name))
            continue;
        if (focus && names_program(node.name, focus, strlen(focus)))
            return node.name;
        if (100 * weights[id] > NOTABLE_PERCENT * weights[0]) {
            notable = node.name;
            notable_count++;
        }
    }
    return notable_count == 1 ? notable : NULL;
}

Renaming find_renaming(const Profile *before, const Profile *after)
{
    const char *old = unmatched_program(before, after);
    const char *new = unmatched_program(after, before);
    if (old && new)
        return (Renaming){{old, new}, intern_printf("%s → %s", old, new)};
    /* Two long names may differ only past what the kernel keeps. Their files still do. */
    const char *focuses[] = {before->subject.focus, after->subject.focus};
    if (!focuses[0] || !focuses[1] || focuses[0] == focuses[1] ||
        strncmp(focuses[0], focuses[1], KERNEL_NAME_BYTES) != 0)
        return (Renaming){0};
    const char *kept = intern(focuses[0], KERNEL_NAME_BYTES);
    return (Renaming){{kept, kept}, kept};
}

const char *renamed_frame(const Renaming *renaming, int side, ProfileNode node)
{
    const char *program = renaming->names[side];
    if (!program || node.kind == NODE_THREAD)
        return node.name == program ? renaming->both : node.name;
    if (node.name[0] != '[' || !g_str_has_suffix(node.name, "]"))
        return node.name;
    const char *colon = node.kind == NODE_REMARK ? strstr(node.name, ": ") : NULL;
    const char *name = colon ? colon + strlen(": ") : node.name + strlen("[");
    if (!names_program(program, name, strlen(name) - strlen("]")))
        return node.name;
    return intern_printf("%.*s%s]", (int)(name - node.name), node.name, renaming->both);
}
