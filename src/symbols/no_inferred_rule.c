/* For a build without Zydis. */
#include "symbols/inferred_rule.h"

#include <glib.h>

UnwindRule infer_unwind_rule(G_GNUC_UNUSED const uint8_t *code, G_GNUC_UNUSED size_t size,
                             G_GNUC_UNUSED size_t at, G_GNUC_UNUSED bool after_call)
{
    return (UnwindRule){RULE_NONE};
}
