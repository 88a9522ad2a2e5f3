#include "cli/short_options.h"

#include "base/intern.h"

#include <string.h>

static bool takes_value(const GOptionEntry *entry)
{
    return entry->arg != G_OPTION_ARG_NONE && !(entry->flags & G_OPTION_FLAG_NO_ARG);
}

static const GOptionEntry *entry_of_letter(const GOptionEntry *entry, char letter)
{
    while (entry->long_name && entry->short_name != letter)
        entry++;
    return entry->long_name ? entry : NULL;
}

/* What follows the first letter that takes a value; NULL if there is no such letter. */
static const char *attached_value(const GOptionEntry *entries, const char *word)
{
    if (word[0] != '-')
        return NULL;
    const GOptionEntry *entry;
    for (const char *at = word + 1; *at && (entry = entry_of_letter(entries, *at)); at++) {
        if (takes_value(entry))
            return at + 1;
    }
    return NULL;
}

bool option_takes_next_word(const GOptionEntry *entries, const char *word)
{
    if (!g_str_has_prefix(word, "--"))
        return g_strcmp0(attached_value(entries, word), "") == 0;
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        if (strcmp(word + 2, entry->long_name) == 0)
            return takes_value(entry);
    }
    return false;
}

GPtrArray *detach_option_values(const GOptionEntry *entries, int argc, char **argv)
{
    GPtrArray *words = g_ptr_array_new();
    bool options_ended = false;
    bool is_value = true; /* argv[0] is no option */
    for (int i = 0; i < argc; i++) {
        const char *word = argv[i];
        bool literal = options_ended || is_value;
        const char *value = literal ? NULL : attached_value(entries, word);
        options_ended |= !literal && strcmp(word, "--") == 0;
        is_value = !literal && option_takes_next_word(entries, word);
        if (value && *value) {
            g_ptr_array_add(words, (char *)intern(word, (size_t)(value - word)));
            word = value;
        }
        g_ptr_array_add(words, (char *)intern_string(word));
    }
    return words;
}
