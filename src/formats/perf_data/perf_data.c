/* The perf.data of perf and of simpleperf, in file or pipe mode. */
#include "formats/perf_data/translate.h"
#include "formats/read.h"

static void perf_file_clear(PerfFile *file)
{
    attrs_clear(&file->attrs);
    deferred_chains_free(file->deferred);
    g_hash_table_unref(file->last_switches);
    g_hash_table_unref(file->kernel_tids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PerfFile, perf_file_clear)

/* The copy that `perf record --kcore` leaves in its folder, or NULL. */
static char *saved_kallsyms(const Input *input)
{
    const char *folder = input_folder(input);
    g_autofree char *path = folder ? g_build_filename(folder, "kcore_dir", "kallsyms", NULL) : NULL;
    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static bool read_perf_data(Input *input, const ReadOptions *options, Trace *trace, EventSink sink,
                           GError **error)
{
    if (!input_make_seekable(input, error))
        return false;
    g_autofree char *saved = saved_kallsyms(input);
    g_autoptr(Symbols) symbols =
        symbols_new(trace, options->kallsyms ? options->kallsyms : saved, options->symfs, error);
    if (!symbols)
        return false;
    g_autoptr(Tracepoints) tracepoints = tracepoints_new(trace, symbols);
    g_auto(PerfFile) file = {
        .input = input,
        .trace = trace,
        .symbols = symbols,
        .tracepoints = tracepoints,
        .stacks = options->stacks,
        .target = NO_TID,
        .launched = NO_TID,
        .last_switches = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .kernel_tids = g_hash_table_new(NULL, NULL),
    };
    attrs_init(&file.attrs);
    if (!read_header(&file, error))
        return false;
    g_autoptr(Segments) segments = segments_new(input, file.swapped);
    if (!scan_records(&file, segments, error))
        return false;
    survey_conclude(&file);
    return translate_records(&file, segments, sink, error);
}

const Format perf_data_format = {"perf.data", has_perf_magic, read_perf_data};
