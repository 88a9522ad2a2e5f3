/* An option whose value is a length of time. */
#pragma once

#include "base/error.h"
#include "base/units.h"

/* Leaves `ns` alone if `text` is NULL. */
static inline bool take_time(const char *option, const char *text, int64_t *ns, GError **error)
{
    return !text || (parse_duration(text, ns) && *ns > 0) ||
           fail_usage(error, "%s takes a time such as 10s or 500ms, not '%s'", option, text);
}
