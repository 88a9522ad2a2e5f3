#include "present/caveats.h"

#include "base/units.h"

void add_caveats(GPtrArray *sentences, const Model *model)
{
    Span whole = model_trace_span(model);
    Span shown = model_span(model);
    if (shown.start != whole.start || shown.end != whole.end)
        g_ptr_array_add(
            sentences,
            g_strdup_printf("This is only the part from %.10g s to %.10g s of a trace of %s.",
                            to_seconds(shown.start - whole.start),
                            to_seconds(shown.end - whole.start),
                            format_duration(whole.end - whole.start).text));
    const Quality *quality = &model_trace(model)->quality;
    if (quality_first_loss(quality))
        g_ptr_array_extend_and_steal(sentences, quality_sentences(quality, NULL));
}
