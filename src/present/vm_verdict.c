/* The verdict on VMs. Where a VM has nothing of its own to say, it is worded as for a program. */
#include "present/vm_words.h"

#include "base/intern.h"
#include "base/units.h"
#include "graph/vm/vcpu_name.h"
#include "present/legend.h"
#include "present/verdict.h"

enum {
    MIN_REPEATS = 3,
    STALL_PART = 4,        /* of the wait for a device: one request that took more stands out */
    MENTIONED_PERCENT = 2, /* of the time: a wait, beside a VM that was mostly idle */
};

typedef struct {
    GString *out;
    const Report *report;
    const WaitGraph *graph;
    const Finding *finding;
    Verbosity verbosity;
} Sentence;

const char *request_kind_name(VmRequestKind kind)
{
    static const char *const names[] = {[REQUEST_DEVICE] = "device",
                                        [REQUEST_NETWORK] = "network",
                                        [REQUEST_PAGE_FAULT] = "page-fault",
                                        [REQUEST_UNANSWERED] = "unanswered",
                                        [REQUEST_MAYBE_NETWORK] = "network-or-idle"};
    return names[kind];
}

static const Thread *thread_of(const WaitGraph *graph, ThreadId id)
{
    return model_thread(graph_model(graph), id);
}

static bool is(const Finding *finding, VmLabel label)
{
    return finding->cause->name == vm_label_cause(label).name;
}

static const char *host_disk_in_words(const char *name)
{
    return is_label(name) ? "waiting for a host disk"
                          : intern_printf("waiting for the host disk %s", name);
}

bool describe_behind(GString *out, const DeviceReport *device)
{
    const Blame *blame = device->behind;
    const BlamedCause *cause = blame && blame->causes->len ? blame->causes->pdata[0] : NULL;
    if (!cause || cause->kind == CAUSE_UNKNOWN)
        return false;
    Finding finding = finding_of_cause(blame, cause);
    const Thread *doer =
        finding.thread == NO_THREAD ? NULL : thread_of(blame->graph, finding.thread);
    bool is_own = !doer || doer->id == device->thread || device->thread == NO_THREAD ||
                  (is_housekeeper_name(doer->name) &&
                   (cause->kind == CAUSE_DISK || cause->kind == CAUSE_TIMER));
    const char *resource = site_in_words(blame->graph, finding.site);
    if (cause->ns < blame->elapsed / 2)
        g_string_append(out, "most often ");
    if (!is_own && cause->kind != CAUSE_RUNQUEUE)
        g_string_append_printf(out, "waiting for %s, which was ", doer->name);
    if (cause->kind == CAUSE_TIMER)
        g_string_append(out, is_own ? "waiting for a timer, as for a rate limit"
                                    : "sleeping on a timer");
    else if (cause->kind == CAUSE_NETWORK)
        g_string_append(out, "waiting for the network");
    else if (cause->kind == CAUSE_DISK)
        g_string_append(out, host_disk_in_words(cause->name));
    else if (cause->kind == CAUSE_CPU || cause->kind == CAUSE_STOPPED)
        g_string_append(out, cause->kind == CAUSE_CPU ? "computing" : "stopped");
    else if (cause->kind == CAUSE_INTERRUPT && strcmp(cause->name, "softirq") == 0)
        g_string_append(out, "waiting for the network or a disk (a softirq that is not named)");
    else
        g_string_append(out, cause_in_words(cause->kind, cause->name));
    if (resource && cause->kind != CAUSE_TIMER && cause->kind != CAUSE_CPU &&
        graph_resource(blame->graph, finding.site).kind != RESOURCE_PIPE)
        g_string_append_printf(out, ", for %s", resource);
    return true;
}

static const DeviceReport *device_of(const Sentence *sentence, VmRequestKind kind)
{
    const GArray *devices = sentence->report->vm->devices;
    for (guint i = 0; i < devices->len; i++) {
        const DeviceReport *device = &g_array_index(devices, DeviceReport, i);
        if (device->kind == kind &&
            (device->thread == sentence->finding->thread || device->thread == NO_THREAD))
            return device;
    }
    return NULL;
}

static void add_requests(const Sentence *sentence, const DeviceReport *device)
{
    if (!device || device->count < MIN_REPEATS)
        return;
    if (device->max_ns > MAX(device->waited_ns / STALL_PART, STALL_PART * device->p50_ns))
        g_string_append_printf(sentence->out, ", once for %s and typically for %s",
                               format_duration(device->max_ns).text,
                               format_duration(device->p50_ns).text);
    else
        g_string_append_printf(sentence->out, ", %s times %s", format_count(device->count).text,
                               format_duration(device->p50_ns).text);
}

static void add_behind(const Sentence *sentence, const DeviceReport *device, const char *joint)
{
    g_autoptr(GString) behind = g_string_new(NULL);
    if (device && sentence->verbosity == WORDS_FULL && describe_behind(behind, device))
        g_string_append_printf(sentence->out, "%s%s", joint, behind->str);
}

/* With the guest's own trace: "the guest's task dd, on its disk vda, ". */
static void add_guest_task(const Sentence *sentence, ThreadId host)
{
    const GuestWait *wait = longest_guest_wait(sentence->graph, host);
    if (!wait || wait->ns < sentence->finding->ns / 2)
        return;
    g_string_append_printf(sentence->out, "the guest's task %s",
                           thread_of(sentence->graph, wait->guest)->name);
    if (wait->source && sentence->finding->cause->kind == CAUSE_DEVICE)
        g_string_append_printf(sentence->out, ", on its disk %s,", wait->source);
    g_string_append_c(sentence->out, ' ');
}

static void describe_device(const Sentence *sentence)
{
    const DeviceReport *device = device_of(sentence, REQUEST_DEVICE);
    add_guest_task(sentence, sentence->finding->thread);
    g_string_append_printf(sentence->out,
                           device && device->need != NEED_LIKELY
                               ? "either waiting for the device thread %s or idle during write-back"
                               : "waiting for the device thread %s",
                           sentence->finding->cause->name);
    add_requests(sentence, device);
    add_behind(sentence, device, ". That thread was ");
}

static void describe_network(const Sentence *sentence)
{
    const DeviceReport *device = device_of(sentence, REQUEST_NETWORK);
    add_guest_task(sentence, sentence->finding->thread);
    g_string_append(sentence->out,
                    "waiting for the network: it halted after sending and resumed on a reply");
    add_requests(sentence, device);
    const Blame *behind = device ? device->behind : NULL;
    const BlamedCause *cause = behind && behind->causes->len ? behind->causes->pdata[0] : NULL;
    if (cause && cause->kind != CAUSE_NETWORK && cause->kind != CAUSE_INTERRUPT)
        add_behind(sentence, device,
                   intern_printf(". Its thread %s was ", sentence->finding->cause->name));
}

/* Returns false if the vCPU's thread is known to have been in some other call. */
static bool describe_page_faults(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    WaitSiteId site = finding->part->site;
    bool on_vcpu = vcpu_waits(graph_vms(sentence->graph), finding->thread) != NULL;
    bool is_guess = finding->guess == RULE_VM_BLOCKED_VCPU && finding->guessed_ns > finding->ns / 2;
    if (on_vcpu && !is_guess && graph_site(sentence->graph, site).kind != WAIT_PAGE_FAULT)
        return false;
    Resource resource = graph_resource(sentence->graph, site);
    g_string_append_printf(sentence->out, "%spage faults on guest memory",
                           is_guess ? "probably " : "");
    if (on_vcpu && finding->count >= MIN_REPEATS)
        g_string_append_printf(sentence->out, ", %s times %s", format_count(finding->count).text,
                               format_duration(finding->part->times.p50_ns).text);
    else if (!on_vcpu)
        add_requests(sentence, device_of(sentence, REQUEST_PAGE_FAULT));
    if (resource.name)
        g_string_append_printf(sentence->out, ", from %.100s", resource.name);
    g_string_append_printf(sentence->out, ", %s", host_disk_in_words(finding->cause->name));
    if (is_guess)
        g_string_append(sentence->out, "; or else I/O that the VMM does on the vCPU's own thread");
    return true;
}

static void describe_unanswered(const Sentence *sentence)
{
    const Thread *thread = thread_of(sentence->graph, sentence->finding->thread);
    const History *history = graph_history(sentence->graph);
    Interval last = history_interval(history, thread->id, history_count(history, thread->id) - 1);
    const char *site = site_in_words(sentence->graph, last.site);
    const char *call = graph_site(sentence->graph, last.site).call;
    const char *state = last.flags & INTERVAL_IOWAIT  ? "waiting for a host disk"
                        : last.state == STATE_BLOCKED ? "blocked"
                                                      : "still waiting";
    g_string_append_printf(
        sentence->out,
        "waiting for a request that was never answered. The thread %s (%d) was %s "
        "for the trace's last %s",
        thread->name, thread->tid, state, format_duration(last.end - last.start).text);
    if ((site || call) && last.state == STATE_BLOCKED)
        g_string_append_printf(sentence->out, ", %s %s", site ? "on" : "in", site ? site : call);
}

static const char *label_in_words(const Sentence *sentence)
{
    static const char *const texts[VM_LABEL_COUNT] = {
        [VM_IDLE] = "the guest's own idleness, which is nobody's fault",
        [VM_IDLE_OR_WAITING] =
            "either idle or waiting for a device whose requests the trace does not "
            "show. The guest's own trace, with --guest, would tell",
        [VM_IDLE_OR_NETWORK] =
            "either waiting for the network or idle between its clients' requests: "
            "packets ended its halts. The guest's own trace, with --guest, would tell",
        [VM_IDLE_OR_STUCK] =
            "either idle or stuck, in a pause or on a request from before the trace. "
            "'whywait record -a' would tell: it shows where each thread sleeps",
        [VM_HELD_UP] = "held up in the host, as on a lock of its VMM",
        [VM_STARTING] = "its VMM starting up, before the guest ran",
        [VM_PAUSED] = "paused: its VMM had stopped its vCPUs",
        [VM_STOPPED] = "stopped by a signal or frozen with its cgroup",
    };
    WaitSite site = graph_site(sentence->graph, sentence->finding->part->site);
    if (is(sentence->finding, VM_STOPPED) && site.kind == WAIT_STOPPED && site.call)
        return strcmp(site.call, "freezer") == 0 ? "frozen with its cgroup"
                                                 : intern_printf("stopped by a %s", site.call);
    for (VmLabel label = 0; label < VM_LABEL_COUNT; label++) {
        if (is(sentence->finding, label))
            return texts[label];
    }
    return NULL;
}

static bool is_own_contention(const Sentence *sentence)
{
    return sentence->finding->cause->kind == CAUSE_RUNQUEUE &&
           sentence->report->vm->by_sibling_ns > sentence->finding->ns / 2;
}

/* Gives the subject of "would save", or NULL for the usual one. */
static const char *describe(const Sentence *sentence, const Change *change)
{
    const Finding *finding = sentence->finding;
    const char *label = label_in_words(sentence);
    CauseKind kind = finding->cause->kind;
    if (label) {
        g_string_append(sentence->out, label);
        return is(finding, VM_STARTING) ? "An instant start" : "Letting it run";
    }
    if (is_own_contention(sentence)) {
        g_string_append(sentence->out, "waiting for a CPU that another of its own vCPUs held");
        return "A host CPU for each";
    }
    if (kind == CAUSE_DISK && describe_page_faults(sentence))
        return "Keeping that memory resident";
    if (kind == CAUSE_DEVICE) {
        describe_device(sentence);
    } else if (kind == CAUSE_NETWORK && device_of(sentence, REQUEST_NETWORK)) {
        describe_network(sentence);
    } else if (is(finding, VM_UNANSWERED)) {
        describe_unanswered(sentence);
    } else {
        ThreadId root = sentence->report->focus->root;
        ThreadId subject =
            kind == CAUSE_LIMIT && finding->thread != NO_THREAD ? finding->thread : root;
        if ((kind == CAUSE_RUNQUEUE || kind == CAUSE_LIMIT) && sentence->report->vm->vms->len == 1)
            add_guest_task(sentence, root);
        describe_finding(sentence->out, sentence->graph, finding, change,
                         thread_of(sentence->graph, subject), sentence->verbosity);
    }
    return NULL;
}

static void add_finding(Sentence sentence, const Finding *finding, const Remedy *remedy)
{
    const Report *report = sentence.report;
    const GPtrArray *chain = finding->cause->chain;
    sentence.finding = finding;
    g_string_append_printf(sentence.out, "%s (%.0f%%) was ", format_duration(finding->ns).text,
                           percent_of(finding->ns, report->blame->elapsed));
    if (chain->len > 1 && !is(finding, VM_IDLE) && !strstr(finding->cause->name, chain->pdata[0]) &&
        finding->cause_ns > finding->ns / 2)
        g_string_append_printf(sentence.out, "%.60s ", (const char *)chain->pdata[0]);
    const char *subject = describe(&sentence, remedy ? remedy->change : NULL);
    g_string_append_c(sentence.out, '.');
    if (!remedy)
        return;
    g_string_append_printf(sentence.out, " %s",
                           subject ? subject
                                   : remedy_in_words(sentence.graph, finding, remedy->change));
    int64_t elapsed = report->blame->elapsed;
    if (is_own_contention(&sentence) && remedy->prediction.low < remedy->prediction.elapsed)
        g_string_append_printf(
            sentence.out, " would save about %s, and up to %s if they spin on the guest's locks",
            format_duration(elapsed - remedy->prediction.elapsed).text,
            format_duration(elapsed - remedy->prediction.low).text);
    else
        describe_saving(sentence.out, report, remedy);
    g_string_append_c(sentence.out, '.');
}

/* The device whose write-back, with the guest's idleness, makes up most of the time; or NULL. */
static const DeviceReport *write_back_under_idle_guest(const Report *report)
{
    const DeviceReport *device = (const DeviceReport *)report->vm->devices->data;
    if (!report->vm->devices->len || device->need != NEED_UNLIKELY || report->vm->vms->len > 1)
        return NULL;
    int64_t halted =
        blame_kind_ns(report->blame, CAUSE_TIMER) + blame_kind_ns(report->blame, CAUSE_DEVICE);
    return halted > report->blame->elapsed / 2 ? device : NULL;
}

static void add_write_back(const Sentence *sentence, const DeviceReport *device)
{
    const Blame *blame = sentence->report->blame;
    int64_t writing = blame_kind_ns(blame, CAUSE_DEVICE),
            halted = writing + blame_kind_ns(blame, CAUSE_TIMER);
    g_string_append_printf(
        sentence->out,
        "%s (%.0f%%) was probably the guest's own idleness, with write-back going on "
        "through the device thread %s. A faster disk would save nothing, or up to "
        "%s if the guest waits for those writes.",
        format_duration(halted).text, percent_of(halted, blame->elapsed),
        thread_of(sentence->graph, device->thread)->name, format_duration(writing).text);
}

/* The largest wait that is neither idleness nor the guest's own work. */
static const BlamedCause *largest_wait(const Blame *blame)
{
    for (guint i = 0; i < blame->causes->len; i++) {
        const BlamedCause *cause = blame->causes->pdata[i];
        if (cause->kind != CAUSE_TIMER && cause->kind != CAUSE_CPU &&
            cause->kind != CAUSE_INTERRUPT && cause->name != vm_label_cause(VM_WAKEUP_LATENCY).name)
            return cause;
    }
    return NULL;
}

static void add_idleness(Sentence sentence)
{
    const Blame *blame = sentence.report->blame;
    const BlamedCause *wait = largest_wait(blame);
    add_finding(sentence, &sentence.report->lead, NULL);
    if (!wait || percent_of(wait->ns, blame->elapsed) < MENTIONED_PERCENT)
        return;
    Finding other = finding_of_cause(blame, wait);
    sentence.verbosity = WORDS_BRIEF;
    g_string_append(sentence.out, " Another ");
    add_finding(sentence, &other, NULL);
}

char *vm_verdict(const Report *report, Verbosity verbosity)
{
    int64_t elapsed = report->blame->elapsed;
    Sentence sentence = {g_string_new(NULL), report, report->session->graph,
                         .verbosity = verbosity};
    g_string_printf(sentence.out, "%.100s took %s; ", report->focus->name,
                    format_duration(elapsed).text);
    const DeviceReport *write_back = write_back_under_idle_guest(report);
    int64_t idle = blame_kind_ns(report->blame, CAUSE_TIMER);
    if (write_back) {
        add_write_back(&sentence, write_back);
    } else if (is(&report->lead, VM_IDLE)) {
        add_idleness(sentence);
    } else {
        if (idle > report->lead.ns)
            g_string_append_printf(sentence.out, "it was idle for %s, and ",
                                   format_duration(idle).text);
        add_finding(sentence, &report->lead, report->remedy);
    }
    return g_string_free(sentence.out, false);
}
