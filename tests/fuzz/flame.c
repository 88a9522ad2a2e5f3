/* Any trace, through the profile and each of its writers. */
#include "harness.h"

#include "export/pprof.h"
#include "present/flame/folded.h"
#include "present/flame/svg.h"
#include "query/profile/profiler.h"

static void write_all(const Profile *profile)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "w");
    write_folded(nowhere, profile);
    write_flame_svg(nowhere, profile, &(FlameStyle){.source = ""});
    write_pprof(nowhere, profile, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Input) input = input_open_memory(data, size, NULL);
    g_autoptr(Model) model = model_new(WHOLE_TRACE);
    g_autoptr(Profiler) profiler = profiler_new(model, (ProfileOptions){.wakers = size % 2});
    ReadOptions options = {.jobs = 1, .stacks = true, .symfs = "/proc/self/fdinfo"};
    g_autoptr(GError) error = NULL;
    if (!input || !read_trace(input, &options, model_trace(model), model_sink(model), &error))
        return 0;
    model_finish(model);
    g_autoptr(Profile) profile = profiler_finish(profiler, NULL, &error);
    if (profile)
        write_all(profile);
    return 0;
}
