#include "cli/guests.h"

#include "graph/vm/vm_finder.h"
#include "model/guest_merge.h"
#include "query/vm/guest_clock.h"

typedef struct {
    Model *model;
    const TraceOptions *options;
    PathReader read;
    const History *host; /* of the host's trace alone */
    const GPtrArray *vms;
    GuestMerge *merge;
} Loader;

static void keep_events(void *events, const Event *batch, size_t count)
{
    g_array_append_vals(events, batch, (guint)count);
}

/* A guest's stacks and sites go straight into the tables of the joined trace. */
static bool read_guest(const Loader *loader, const char *path, Trace *trace, GArray *events,
                       GError **error)
{
    const Trace own = *trace, *joined = model_trace(loader->model);
    trace->stacks = joined->stacks;
    trace->resources = joined->resources;
    bool ok = loader->read(path, loader->options, trace, (EventSink){keep_events, events}, error);
    trace->stacks = own.stacks;
    trace->resources = own.resources;
    for (guint i = 0; i < trace->warnings->len; i++)
        trace_warn(model_trace(loader->model), "%s: %s", path, (char *)trace->warnings->pdata[i]);
    for (size_t i = 0; i < QUALITY_COUNTER_COUNT; i++)
        quality_add(&model_trace(loader->model)->quality, &quality_counters[i],
                    quality_count(&trace->quality, &quality_counters[i]));
    return ok && (!trace->ticks || fail(error, "its clock counts ticks, not nanoseconds"));
}

static bool add_guest(const Loader *loader, const char *path, Trace *trace, GArray *events,
                      GError **error)
{
    const GArray *earlier = model_trace(loader->model)->guests;
    Guest guest = {path};
    if (!read_guest(loader, path, trace, events, error) ||
        !align_guest(loader->host, loader->vms, trace, events, &guest, error))
        return false;
    bool fits = guest_merge_add(loader->merge, guest, trace, events);
    for (guint i = 0; i + 1 < earlier->len; i++) {
        if (g_array_index(earlier, Guest, i).vm == guest.vm)
            return fail(error, "it is of %s, and so is %s", guest.vm,
                        g_array_index(earlier, Guest, i).path);
    }
    return fits || fail(error, "with it there are more CPUs or threads than one machine can have");
}

bool read_with_guests(Model *model, const char *path, const TraceOptions *options, PathReader read,
                      GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
        (strcmp(path, "-") == 0 || g_file_test(path, G_FILE_TEST_EXISTS)))
        return fail(error, "with --guest the host's trace is read twice, so it must be a file");
    g_autoptr(Model) host = model_new(WHOLE_TRACE);
    g_autoptr(History) history = history_new(host);
    g_autoptr(VmFinder) finder = vm_finder_new(host, options->vcpu_name);
    TraceOptions without_stacks = *options;
    without_stacks.read.stacks = false;
    if (!read(path, &without_stacks, model_trace(host), model_sink(host), error))
        return false;
    model_finish(host);

    g_autoptr(GPtrArray) traces = g_ptr_array_new_with_free_func((GDestroyNotify)trace_free);
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GuestMerge) merge = guest_merge_new(model, host);
    Loader loader = {model, options, read, history, vm_finder_vms(finder), merge};
    for (guint i = 0; i < options->guest_count; i++) {
        g_ptr_array_add(traces, trace_new());
        g_ptr_array_add(events, g_array_new(false, false, sizeof(Event)));
        if (!add_guest(&loader, options->guests[i], traces->pdata[i], events->pdata[i], error)) {
            g_prefix_error(error, "--guest %s: ", options->guests[i]);
            return false;
        }
    }
    if (!read(path, options, model_trace(model), guest_merge_sink(merge), error))
        return false;
    model_finish(model);
    guest_merge_finish(merge);
    return true;
}
