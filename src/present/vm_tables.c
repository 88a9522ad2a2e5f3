#include "present/vm_tables.h"

#include "base/units.h"
#include "present/blame_json.h"
#include "present/report_layout.h"
#include "present/vm_words.h"

#include <inttypes.h>

enum { MAX_EXITS = 4, MAX_DEVICES = 8 };

static void add_running_part(Table *table, const RunningSplit *split, int64_t ns, const char *what)
{
    if (ns == 0)
        return;
    add_share(table, STYLE_BLUE, ns, split->running_ns);
    table_cell(table, STYLE_PLAIN, "%s", what);
}

static void write_running_split(FILE *out, const RunningSplit *split)
{
    g_autoptr(Table) table = table_new("rrll");
    int64_t other_exits = 0;
    add_running_part(table, split, split->guest_ns, "in the guest");
    add_running_part(table, split, split->polling_ns, "halt polling");
    for (guint i = 0; i < split->exits->len; i++) {
        const ExitCost *exit = &g_array_index(split->exits, ExitCost, i);
        g_autofree char *what =
            g_strdup_printf("handling %" PRIu64 " %s exits", exit->count, exit->reason);
        if (i < MAX_EXITS && percent_of(exit->ns, split->running_ns) >= SMALLEST_SHOWN_PERCENT)
            add_running_part(table, split, exit->ns, what);
        else
            other_exits += exit->ns;
    }
    add_running_part(table, split, other_exits, "handling other exits");
    add_running_part(table, split, split->unknown_ns, "unknown");
    g_autofree char *heading =
        g_strdup_printf("The vCPUs ran for %s in all", format_duration(split->running_ns).text);
    write_heading(out, heading);
    table_print(table, out, 2);
}

static const char *thread_name(const Report *report, ThreadId thread)
{
    return thread == NO_THREAD ? NULL : model_thread(report->session->model, thread)->name;
}

static void write_devices(FILE *out, const Report *report)
{
    static const char *const headings[] = {"", "thread", "count", "p50", "p99", "which was"};
    g_autoptr(Table) table = table_new("llrrrl");
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_cell(table, STYLE_DIM, "%s", headings[i]);
    guint shown = 0;
    for (; shown < MIN(report->vm->devices->len, MAX_DEVICES); shown++) {
        const DeviceReport *device = &g_array_index(report->vm->devices, DeviceReport, shown);
        if (percent_of(device->waited_ns, report->blame->elapsed) < SMALLEST_SHOWN_PERCENT)
            break;
        const char *name =
            device->thread == NO_THREAD ? "kworker" : thread_name(report, device->thread);
        g_autoptr(GString) behind = g_string_new(NULL);
        describe_behind(behind, device);
        table_cell(table, STYLE_RED, "%s", request_kind_name(device->kind));
        if (report->vm->vms->len > 1)
            table_cell(table, STYLE_BOLD, "%s (%s)", name, device->vm->name);
        else
            table_cell(table, STYLE_BOLD, "%s", name);
        table_cell(table, STYLE_PLAIN, "%" PRIu64, device->count);
        table_cell(table, STYLE_PLAIN, "%s", format_duration(device->p50_ns).text);
        table_cell(table, STYLE_PLAIN, "%s", format_duration(device->p99_ns).text);
        table_cell(table, STYLE_PLAIN, "%s", behind->str);
    }
    if (!shown)
        return;
    write_heading(out, "The guest's requests");
    table_print(table, out, 2);
}

void write_vm_text(FILE *out, const Report *report)
{
    if (report->vm)
        write_devices(out, report);
    if (report->vm && report->vm->running)
        write_running_split(out, report->vm->running);
}

static json_t *running_json(const RunningSplit *split)
{
    json_t *exits = json_array();
    for (guint i = 0; i < split->exits->len; i++) {
        const ExitCost *exit = &g_array_index(split->exits, ExitCost, i);
        json_array_append_new(exits,
                              json_pack("{so sI sI}", "reason", json_text(exit->reason), "ns",
                                        (json_int_t)exit->ns, "count", (json_int_t)exit->count));
    }
    return json_pack("{sI sI sI sI so}", "running_ns", (json_int_t)split->running_ns, "guest_ns",
                     (json_int_t)split->guest_ns, "polling_ns", (json_int_t)split->polling_ns,
                     "unknown_ns", (json_int_t)split->unknown_ns, "exits", exits);
}

static json_t *device_json(const Report *report, const DeviceReport *device)
{
    const GuestWait *guest = longest_guest_wait(report->session->graph, device->thread);
    return json_pack("{ss so sI sI sI sI so so so}", "kind", request_kind_name(device->kind),
                     "thread", json_text(thread_name(report, device->thread)), "count",
                     (json_int_t)device->count, "p50_ns", (json_int_t)device->p50_ns, "p99_ns",
                     (json_int_t)device->p99_ns, "waited_ns", (json_int_t)device->waited_ns,
                     "behind", device->behind ? blamed_causes_json(device->behind) : json_null(),
                     "guest_task", json_text(guest ? thread_name(report, guest->guest) : NULL),
                     "guest_device", json_text(guest ? guest->source : NULL));
}

static json_t *vms_json(const Report *report)
{
    json_t *list = json_array();
    g_autoptr(GHashTable) devices_of = g_hash_table_new(NULL, NULL);
    for (guint i = 0; report->vm && i < report->vm->vms->len; i++) {
        const Vm *vm = report->vm->vms->pdata[i];
        json_t *devices = json_array();
        g_hash_table_insert(devices_of, (void *)vm, devices);
        json_array_append_new(list, json_pack("{so so so si so}", "name", json_text(vm->name), "id",
                                              json_text(vm->id), "pid",
                                              json_integer_or_null(vm->pid != NO_TID, vm->pid),
                                              "vcpus", (int)vm->vcpus->len, "devices", devices));
    }
    for (guint i = 0; report->vm && i < report->vm->devices->len; i++) {
        const DeviceReport *device = &g_array_index(report->vm->devices, DeviceReport, i);
        json_array_append_new(g_hash_table_lookup(devices_of, device->vm),
                              device_json(report, device));
    }
    return list;
}

static json_t *guests_json(const GArray *guests)
{
    json_t *list = json_array();
    for (guint i = 0; i < guests->len; i++) {
        const Guest *guest = &g_array_index(guests, Guest, i);
        json_t *tids = json_array();
        for (guint cpu = 0; cpu < guest->vcpu_tids->len; cpu++) {
            int32_t tid = g_array_index(guest->vcpu_tids, int32_t, cpu);
            json_array_append_new(tids, json_integer_or_null(tid != 0, tid));
        }
        json_array_append_new(list, json_pack("{so so sI sb si so}", "trace",
                                              json_text(guest->path), "vm", json_text(guest->vm),
                                              "clock_error_ns", (json_int_t)guest->clock_error_ns,
                                              "synchronised", guest->synchronised, "first_cpu",
                                              guest->first_cpu, "vcpu_tids", tids));
    }
    return list;
}

void add_vm_json(json_t *document, const Report *report)
{
    const RunningSplit *running = report->vm ? report->vm->running : NULL;
    json_object_set_new(document, "vcpu_running", running ? running_json(running) : json_null());
    json_object_set_new(document, "vms", vms_json(report));
    json_object_set_new(document, "guests",
                        guests_json(model_trace(report->session->model)->guests));
}
