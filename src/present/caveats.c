#include "present/caveats.h"

#include "base/units.h"

void add_caveats(GPtrArray *sentences, const Model *model)
{
    Span whole = model_trace_span(model);
    Span shown = model_span(model);
    g_autofree char *end = shown.end == whole.end
                               ? g_strdup("the end")
                               : g_strdup_printf("%.10g s", to_seconds(shown.end - whole.start));
    if (shown.start != whole.start || shown.end != whole.end)
        g_ptr_array_add(
            sentences, g_strdup_printf("This is only the part from %.10g s to %s of a trace of %s.",
                                       to_seconds(shown.start - whole.start), end,
                                       format_duration(whole.end - whole.start).text));
    const Quality *quality = &model_trace(model)->quality;
    if (quality_first_loss(quality))
        g_ptr_array_extend_and_steal(sentences, quality_sentences(quality, NULL));
}
