#include "formats/text/printed_fields.h"

enum {
    MAX_STEPS = 8,
    UNNAMED = MAX_FIELDS,   /* in place of a field's index: {} or * */
    MAX_ESCAPED_NAME = 255, /* converters may lengthen a name */
};

/* A print format is a row of these: a literal, and then a value unless it is the last. */
typedef struct {
    const char *literal;
    uint8_t length;
    uint8_t field;
    uint8_t type; /* ValueType */
    bool longest, last;
} Step;

struct PrintedFields {
    const TracepointType *type;
    const char *vector_name;
    bool converted;
    bool has_comm; /* so its text cannot be split into words */
    Step formats[MAX_PRINT_FORMATS][MAX_STEPS];
};

typedef struct {
    const PrintedFields *printed;
    size_t max_name;
    FieldValue *values;
} Match;

static void compile(const TracepointType *type, const char *format, Step *step)
{
    for (;; step++) {
        *step = (Step){format, strcspn(format, "{*"), UNNAMED, VALUE_TEXT};
        format += step->length;
        if ((step->last = !*format))
            return;
        if (*format++ == '*')
            continue;
        size_t length = strcspn(format, "+}");
        step->type = VALUE_NUMBER;
        for (int i = 0; i < MAX_FIELDS && type->fields[i].name; i++) {
            if (strncmp(type->fields[i].name, format, length) == 0 &&
                !type->fields[i].name[length]) {
                step->field = i;
                step->type = type->fields[i].type;
            }
        }
        step->longest = format[length] == '+';
        format += length + step->longest + 1;
    }
}

PrintedFields *printed_fields_new(const TracepointType *type, const char *name, bool converted)
{
    PrintedFields *printed = g_new0(PrintedFields, 1);
    *printed = (PrintedFields){type, tracepoint_vector_name(name), converted};
    for (int i = 0; i < MAX_FIELDS; i++)
        printed->has_comm |= type->fields[i].type == VALUE_COMM;
    for (int i = 0; i < MAX_PRINT_FORMATS && type->print_formats[i]; i++)
        compile(type, type->print_formats[i], printed->formats[i]);
    return printed;
}

/* The kernel's "254,0", or the number itself. */
static bool take_device(const PrintedFields *printed, Text *text, int64_t *device)
{
    uint64_t minor;
    if (!take_integer(text, device))
        return false;
    if (take(text, ",") && take_decimal(text, &minor))
        *device = (int64_t)((uint64_t)*device << MINOR_BITS | minor);
    else if (printed->converted)
        *device = device_from_user_space(*device);
    return true;
}

static bool take_number(const PrintedFields *printed, Text *text, ValueType type, int64_t *number)
{
    if (type == VALUE_DEVICE)
        return take_device(printed, text, number);
    if (type == VALUE_HEX && !printed->converted)
        return take_hex(text, (uint64_t *)number);
    return take_integer(text, number) && (type != VALUE_TID || (uint64_t)*number < MAX_TID);
}

/* A function may have an offset or a module after it, and is an address where it has no symbol. */
static FieldValue text_value(Text text, ValueType type)
{
    if (type == VALUE_FUNCTION) {
        text.end = MIN(find_byte(text, '/'), find_byte(text, '+'));
        Text digits = text;
        uint64_t address;
        if (text_empty(text) || (take_hex(&digits, &address) && text_empty(digits)))
            return (FieldValue){0};
    }
    return (FieldValue){true, text_length(text), text.at};
}

static bool has_literal(Text text, const Step *step)
{
    return text_length(text) >= step->length && memcmp(text.at, step->literal, step->length) == 0;
}

static bool match_steps(const Match *match, const Step *step, Text text);

/* Tries the places where the next step's literal stands. Plain text ends at the first of them,
 * which keeps the time linear. */
// NOLINTNEXTLINE(misc-no-recursion): once for each of a format's few steps
static bool match_text(const Match *match, const Step *step, Text text, FieldValue *value)
{
    const Step *next = step + 1;
    bool retries = step->type == VALUE_COMM || step->longest || next->type < VALUE_COMM;
    size_t most = MIN(text_length(text), step->type == VALUE_COMM ? match->max_name : SIZE_MAX);
    for (size_t i = next->length ? 0 : most; i <= most; i++) {
        Text rest = {text.at + (step->longest ? most - i : i), text.end};
        if (next->length && (*rest.at != *next->literal || !has_literal(rest, next)))
            continue;
        *value = text_value((Text){text.at, rest.at}, step->type);
        if (match_steps(match, next, rest))
            return true;
        if (!retries)
            break;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool match_steps(const Match *match, const Step *step, Text text)
{
    if (!has_literal(text, step))
        return false;
    text.at += step->length;
    if (step->last)
        return true;
    FieldValue value = {.present = true};
    bool found = step->type >= VALUE_COMM
                     ? match_text(match, step, text, &value)
                     : take_number(match->printed, &text, step->type, &value.number) &&
                           match_steps(match, step + 1, text);
    if (found && step->field != UNNAMED)
        match->values[step->field] = value;
    return found;
}

static bool match_formats(const PrintedFields *printed, Text payload, size_t max_name,
                          Fields *fields)
{
    Match match = {printed, max_name, fields->values};
    for (int i = 0; i < MAX_PRINT_FORMATS && printed->formats[i][0].literal; i++) {
        if (match_steps(&match, printed->formats[i], payload))
            return true;
    }
    return false;
}

static bool find_value(Text payload, const char *name, Text *value)
{
    while (name && find_field(payload, name, value)) {
        if (take(value, "="))
            return true;
        payload.at = find_byte(*value, ' ');
    }
    return false;
}

static bool match_words(const PrintedFields *printed, Text payload, Fields *fields)
{
    for (int i = 0; i < MAX_FIELDS && printed->type->fields[i].name; i++) {
        const FieldSpec *spec = &printed->type->fields[i];
        FieldValue *value = &fields->values[i];
        Text text;
        if (spec->presence == FIELD_PRINTED)
            continue;
        if (!find_value(payload, spec->name, &text) &&
            !find_value(payload, spec->old_name, &text)) {
            if (spec->presence == FIELD_REQUIRED)
                return false;
        } else if (spec->type >= VALUE_COMM) {
            *value = text_value(take_word(&text), spec->type);
        } else {
            ValueType type = spec->type == VALUE_HEX ? VALUE_NUMBER : spec->type;
            value->present = take_number(printed, &text, type, &value->number);
            if (!value->present && spec->presence == FIELD_REQUIRED)
                return false;
        }
    }
    return true;
}

bool printed_fields_decode(const PrintedFields *printed, Text payload, Event *event)
{
    Fields fields = {.vector_name = printed->vector_name};
    take_spaces(&payload);
    if (!match_formats(printed, payload, MAX_NAME_LENGTH, &fields) &&
        !(printed->has_comm ? match_formats(printed, payload, MAX_ESCAPED_NAME, &fields)
                            : match_words(printed, payload, &fields)))
        return false;
    if (!printed->type->decode(&fields, event))
        event->kind = EVENT_OTHER;
    return true;
}
