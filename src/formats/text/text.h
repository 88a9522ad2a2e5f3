/* A span of text, and the steps of parsing it from either end. A step that fails takes nothing.
 *
 * They work a word at a time, so every Text must lie in a buffer with TEXT_PADDING readable bytes
 * before and after it. What those bytes hold never changes a result. */
#pragma once

#include "base/intern.h"
#include "event/event.h"
#include "formats/text/words.h"

enum { MAX_NAME_LENGTH = sizeof(Comm) - 1 };

typedef struct {
    const char *at, *end;
} Text;

HOT size_t text_length(Text text)
{
    return (size_t)(text.end - text.at);
}

HOT bool text_empty(Text text)
{
    return text.at == text.end;
}

static inline const char *text_intern(Text text)
{
    return intern(text.at, text_length(text));
}

HOT Comm text_comm(Text text)
{
    size_t length = MIN(text_length(text), MAX_NAME_LENGTH);
    Lanes kept = lanes_at(text.at) & lanes_at(ones_then_zeros + TEXT_PADDING - length);
    Comm comm;
    memcpy(&comm, &kept, sizeof comm);
    return comm;
}

/* Searching. */

HOT bool starts_with(Text text, const char *literal)
{
    return text_length(text) >= strlen(literal) && memcmp(text.at, literal, strlen(literal)) == 0;
}

HOT bool ends_with(Text text, const char *literal)
{
    return text_length(text) >= strlen(literal) &&
           memcmp(text.end - strlen(literal), literal, strlen(literal)) == 0;
}

HOT bool text_is(Text text, const char *literal)
{
    return text_length(text) == strlen(literal) && starts_with(text, literal);
}

/* `text.end` if there is none. For a byte that is near: it saves the call to memchr(). */
HOT const char *find_byte(Text text, char byte)
{
    for (const char *at = text.at; at < text.end; at += MATCH_WIDTH) {
        uint32_t matches = match_bytes(at, byte);
        if (G_LIKELY(matches))
            return MIN(at + __builtin_ctz(matches), text.end);
    }
    return text.end;
}

/* NULL if there is none. */
HOT const char *find_text(Text text, const char *literal)
{
    return memmem(text.at, text_length(text), literal, strlen(literal));
}

/* From the left. */

HOT bool take(Text *text, const char *literal)
{
    if (!starts_with(*text, literal))
        return false;
    text->at += strlen(literal);
    return true;
}

/* Says how many. */
HOT size_t take_spaces(Text *text)
{
    const char *start = text->at;
    const char *at = start;
    uint32_t others;
    while (G_UNLIKELY(!(others = ~match_bytes(at, ' '))) && at < text->end)
        at += MATCH_WIDTH;
    text->at = others ? MIN(at + __builtin_ctz(others), text->end) : text->end;
    return (size_t)(text->at - start);
}

/* Spaces and tabs. */
HOT size_t take_blanks(Text *text)
{
    size_t count = take_spaces(text);
    while (take(text, "\t"))
        count += 1 + take_spaces(text);
    return count;
}

/* Takes all up to and including `literal`; `before`, which may be NULL, gets what preceded it. */
HOT bool take_through(Text *text, const char *literal, Text *before)
{
    const char *found = find_text(*text, literal);
    if (!found)
        return false;
    if (before)
        *before = (Text){text->at, found};
    text->at = found + strlen(literal);
    return true;
}

/* Takes all up to the next space. */
HOT Text take_word(Text *text)
{
    Text word = {text->at, find_byte(*text, ' ')};
    text->at = word.end;
    return word;
}

/* Where the digits in base 10 or 16 end, or NULL if there are none or too many for 64 bits. */
const char *parse_digits(Text text, unsigned base, uint64_t *value);

HOT bool take_digits(Text *text, unsigned base, uint64_t *value)
{
    const char *end = parse_digits(*text, base, value);
    if (end)
        text->at = end;
    return end != NULL;
}

HOT bool take_decimal(Text *text, uint64_t *value)
{
    uint64_t digits = word_at(text->at) ^ EACH_BYTE('0');
    size_t count = MIN(bytes_before(bytes_from(digits, 10)), text_length(*text));
    if (G_UNLIKELY(count - 1 >= 7))
        return count && take_digits(text, 10, value);
    *value = digits_value(digits << (64 - 8 * count));
    text->at += count;
    return true;
}

/* With or without 0x. */
HOT bool take_hex(Text *text, uint64_t *value)
{
    Text rest = *text;
    take(&rest, "0x");
    if (!take_digits(&rest, 16, value))
        return false;
    *text = rest;
    return true;
}

/* Decimal, perhaps negative, or 0x and hexadecimal. */
HOT bool take_integer(Text *text, int64_t *value)
{
    Text rest = *text;
    uint64_t magnitude;
    bool negative = take(&rest, "-");
    if (!(starts_with(rest, "0x") ? take_hex(&rest, &magnitude) : take_decimal(&rest, &magnitude)))
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    *text = rest;
    return true;
}

HOT bool take_tid(Text *text, int32_t *tid)
{
    Text rest = *text;
    uint64_t value;
    if (!take_decimal(&rest, &value) || value >= MAX_TID)
        return false;
    *tid = (int32_t)value;
    *text = rest;
    return true;
}

/* What follows a time's decimal point, as nanoseconds. */
HOT bool take_fraction(Text *text, int64_t *ns)
{
    static const int32_t scale[] = {0,     100000000, 10000000, 1000000, 100000,
                                    10000, 1000,      100,      10,      1};
    Text rest = *text;
    uint64_t value;
    if (!take_decimal(&rest, &value) || rest.at - text->at >= (ptrdiff_t)G_N_ELEMENTS(scale))
        return false;
    *ns = (int64_t)value * scale[rest.at - text->at];
    *text = rest;
    return true;
}

/* "41.405577", with up to nine decimals. */
bool take_seconds(Text *text, int64_t *ns);

/* From the right. */

HOT bool take_last(Text *text, const char *literal)
{
    if (!ends_with(*text, literal))
        return false;
    text->end -= strlen(literal);
    return true;
}

/* Takes all from the last `literal` on; `after` gets what followed it. */
bool take_last_through(Text *text, const char *literal, Text *after);

/* Up to seven digits. */
HOT bool take_last_decimal(Text *text, uint64_t *value)
{
    uint64_t digits = word_at(text->end - 8) ^ EACH_BYTE('0');
    uint64_t others = bytes_from(digits, 10);
    size_t count = MIN((size_t)__builtin_clzll(others | 1) / 8, text_length(*text));
    if (count == 0 || others == 0)
        return false;
    *value = digits_value(digits & (UINT64_MAX << (64 - 8 * count)));
    text->end -= count;
    return true;
}

HOT bool take_last_tid(Text *text, int32_t *tid)
{
    Text rest = *text;
    uint64_t value;
    if (!take_last_decimal(&rest, &value) || value >= MAX_TID)
        return false;
    *tid = (int32_t)value;
    *text = rest;
    return true;
}

/* Without spaces and tabs at either end. */
Text text_trim(Text text);

/* What follows the first `key` that starts the text or follows a space. */
bool find_field(Text text, const char *key, Text *value);
bool find_integer(Text text, const char *key, int64_t *value);
