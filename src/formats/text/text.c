#include "formats/text/text.h"

#include "base/units.h"

const uint8_t ones_then_zeros[2 * TEXT_PADDING] = {[0 ... TEXT_PADDING - 1] = UINT8_MAX};

const char *parse_digits(Text text, unsigned base, uint64_t *value)
{
    uint64_t sum = 0;
    const char *at = text.at;
    for (; at < text.end; at++) {
        unsigned digit = (uint8_t)*at - (unsigned)'0';
        if (digit > 9) {
            unsigned letter = ((uint8_t)*at | 0x20U) - 'a';
            if (base == 10 || letter > 5)
                break;
            digit = 10 + letter;
        }
        if (__builtin_mul_overflow(sum, base, &sum) || __builtin_add_overflow(sum, digit, &sum))
            return NULL;
    }
    *value = sum;
    return at > text.at ? at : NULL;
}

bool take_seconds(Text *text, int64_t *ns)
{
    Text rest = *text;
    uint64_t seconds;
    int64_t fraction;
    if (!take_decimal(&rest, &seconds) || seconds >= MAX_TIME / SECOND || !take(&rest, ".") ||
        !take_fraction(&rest, &fraction))
        return false;
    *ns = (int64_t)seconds * SECOND + fraction;
    *text = rest;
    return true;
}

bool take_last_through(Text *text, const char *literal, Text *after)
{
    size_t length = strlen(literal);
    for (size_t end = text_length(*text); end >= length; end--) {
        const char *at = text->at + end - length;
        if (at[length - 1] == literal[length - 1] && memcmp(at, literal, length) == 0) {
            *after = (Text){at + length, text->end};
            text->end = at;
            return true;
        }
    }
    return false;
}

Text text_trim(Text text)
{
    take_blanks(&text);
    while (take_last(&text, " ") || take_last(&text, "\t")) {
    }
    return text;
}

bool find_field(Text text, const char *key, Text *value)
{
    size_t length = strlen(key);
    for (; text_length(text) >= length; take_word(&text), take(&text, " ")) {
        if (*text.at == *key && memcmp(text.at, key, length) == 0) {
            *value = (Text){text.at + length, text.end};
            return true;
        }
    }
    return false;
}

bool find_integer(Text text, const char *key, int64_t *value)
{
    Text rest;
    return find_field(text, key, &rest) && take_integer(&rest, value);
}
