#include "event/quality.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#define TABLE_ROW(name, severity, statement, advice)                                               \
    {#name, offsetof(Quality, name), severity, statement, advice},
const QualityCounter quality_counters[QUALITY_COUNTER_COUNT] = {QUALITY_COUNTERS(TABLE_ROW)};

const QualityCounter *quality_counter_named(const char *name)
{
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        if (strcmp(quality_counters[i].name, name) == 0)
            return &quality_counters[i];
    }
    return NULL;
}

uint64_t quality_count(const Quality *quality, const QualityCounter *counter)
{
    return MIN(G_STRUCT_MEMBER(uint64_t, quality, counter->offset), INT64_MAX);
}

void quality_add(Quality *quality, const QualityCounter *counter, uint64_t count)
{
    uint64_t *sum = &G_STRUCT_MEMBER(uint64_t, quality, counter->offset);
    *sum += MIN(count, UINT64_MAX - *sum);
}

bool quality_is_yes_or_no(const QualityCounter *counter)
{
    return !strchr(counter->statement, '#');
}

char *quality_statement(const Quality *quality, const QualityCounter *counter)
{
    uint64_t count = quality_count(quality, counter);
    GString *out = g_string_new(NULL);
    bool skipping = false;
    for (const char *at = counter->statement; *at; at++) {
        if (*at == '{' || *at == '|' || *at == '}')
            skipping = *at == (count == 1 ? '|' : '{');
        else if (*at == '#')
            g_string_append_printf(out, "%" PRIu64, count);
        else if (!skipping)
            g_string_append_c(out, *at);
    }
    return g_string_free(out, false);
}

const QualityCounter *quality_first_loss(const Quality *quality)
{
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
        const QualityCounter *counter = &quality_counters[i];
        if (counter->severity == QUALITY_LOSS && quality_count(quality, counter))
            return counter;
    }
    return NULL;
}

static void add_sentence(GPtrArray *sentences, const char *statement, const char *remark)
{
    bool joined = remark && sentences->len == 0;
    char *sentence = g_strconcat(statement, joined ? "; " : "", joined ? remark : "", ".", NULL);
    sentence[0] = g_ascii_toupper(sentence[0]);
    g_ptr_array_add(sentences, sentence);
}

GPtrArray *quality_sentences(const Quality *quality, const char *remark)
{
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    if (!quality_first_loss(quality))
        add_sentence(sentences, "no events were lost", remark);
    for (QualitySeverity severity = QUALITY_LOSS; severity <= QUALITY_DOUBT; severity++) {
        for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++) {
            const QualityCounter *counter = &quality_counters[i];
            if (counter->severity != severity || !quality_count(quality, counter))
                continue;
            g_autofree char *statement = quality_statement(quality, counter);
            add_sentence(sentences, statement, remark);
        }
    }
    return sentences;
}
