/* --unit, by which `flame` and `diff` are told that the weights of summed stacks are times. */
#pragma once

#include "base/units.h"
#include "cli/command.h"

#define WEIGHT_UNIT_OPTION(text)                                                                   \
    {                                                                                              \
        "unit", 0, 0, G_OPTION_ARG_FILENAME, text,                                                 \
            "In folded, bcc or bpftrace stacks, 1 is this long: ns, us, ms, s or a time", "UNIT"   \
    }

/* `text` may be NULL. */
static inline bool parse_weight_unit(const char *text, ReadOptions *options, GError **error)
{
    g_autofree char *time =
        text ? g_strconcat(g_ascii_isalpha(*text) ? "1" : "", text, NULL) : NULL;
    return !time || (parse_duration(time, &options->unit_ns) && options->unit_ns > 0) ||
           fail_usage(error, "--unit takes ns, us, ms, s or a time such as 10ms, not '%s'", text);
}
