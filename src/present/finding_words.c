#include "present/finding_words.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/legend.h"
#include "query/focus.h"

enum { MIN_REPEATS = 2 };

typedef struct {
    GString *out;
    const WaitGraph *graph;
    const Finding *finding;
    const Change *change;
    const Thread *subject;
    Verbosity verbosity;
    bool has_via; /* it begins with the wait that led to the cause */
} Sentence;

static const Thread *thread_of(const Sentence *sentence, ThreadId id)
{
    return id == NO_THREAD ? NULL : model_thread(graph_model(sentence->graph), id);
}

static bool is_same_process(const Thread *a, const Thread *b)
{
    return a && b && (a == b || (a->pid == b->pid && a->pid != NO_TID));
}

static void add_code(const Sentence *sentence, Code code)
{
    if (code.function)
        g_string_append_printf(sentence->out, ", in %s", code_in_words(code));
}

/* "49 times 42 ms" is said only where the product is near the whole. */
static void add_repeats(const Sentence *sentence, uint64_t count, int64_t typical, int64_t ns)
{
    double product = (double)count * (double)typical;
    if (count < MIN_REPEATS || product > 1.4 * (double)ns || product < (double)ns / 20)
        return;
    g_string_append_printf(sentence->out, ", %s times%s %s", format_count(count).text,
                           product < (double)ns / 2 ? ", typically" : "",
                           format_duration(typical).text);
}

static void add_own_repeats(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    add_repeats(sentence, finding->count, finding->part->times.p50_ns, finding->counted_ns);
}

/* Returns whether there was anything to name. */
static bool add_resources(const Sentence *sentence, const char *joint)
{
    const Finding *finding = sentence->finding;
    GString *out = sentence->out;
    const char *first = site_in_words(sentence->graph, finding->site);
    if (first && finding->site_ns >= finding->ns / 4) {
        g_string_append_printf(out, "%s%s", joint, first);
        Resource second = graph_resource(sentence->graph, finding->second_site);
        if (second.name && sentence->verbosity == WORDS_FULL)
            g_string_append_printf(out, " and %s",
                                   second.kind == RESOURCE_FILE ? file_in_words(second.name)
                                                                : path_in_words(second.name));
        return true;
    }
    if (!finding->call || finding->call_ns < finding->ns / 4)
        return false;
    bool on_files = finding->files > 1 && finding->call_kind != WAIT_UNKNOWN;
    bool does_io = finding->cause->kind == CAUSE_DISK && finding->call_kind != WAIT_POLL &&
                   finding->call_kind != WAIT_CONDITION;
    if (!on_files && finding->cause->kind != CAUSE_CPU && !does_io)
        return false;
    g_string_append_printf(out, "%s%s", joint, finding->call);
    if (on_files)
        g_string_append_printf(out, " %s %s files",
                               finding->call_kind == WAIT_PAGE_FAULT ? "on" : "of",
                               format_count(finding->files).text);
    if (on_files && finding->folder)
        g_string_append_printf(out, " under %s", path_in_words(finding->folder));
    return true;
}

static bool is_io(const Sentence *sentence)
{
    const Change *change = sentence->change;
    return change && change->kind == ANY_CAUSE && change->sites &&
           graph_resource(sentence->graph, sentence->finding->site).kind == RESOURCE_FILE;
}

/* Who did it: a group, a step of a build, or a thread. */
static const char *name_of_doer(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    const Change *change = sentence->change;
    const Thread *thread = thread_of(sentence, finding->thread);
    if (change && change->target == TARGET_THREADS && change->kind != ANY_CAUSE)
        return strchr(change->name, '*') ? intern_printf("the %s threads", change->name)
                                         : change->name;
    if (change && change->kind == CAUSE_CPU && !change->name)
        return intern_string("many threads");
    if (!thread || !thread->command || !thread->born || thread->name != finding->cause->name ||
        is_same_process(thread, sentence->subject) || finding->command_ns <= finding->kind_ns / 2)
        return finding->cause->name;
    const char *step = step_in_words(graph_model(sentence->graph), thread, sentence->subject);
    if (!strchr(step, ' ') || thread->pid != thread->tid)
        return finding->cause->name;
    return g_str_has_prefix(step, finding->cause->name)
               ? intern_printf("`%s`", step)
               : intern_printf("`%s` (%s)", step, finding->cause->name);
}

static void describe_computing(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    double share = percent_of(finding->code_ns, finding->kind_ns);
    bool in_kernel = finding->kernel_ns > finding->kind_ns / 2;
    if (finding->code.function && !(in_kernel && finding->code.function == finding->call))
        g_string_append_printf(sentence->out, ", %.0f%% of it in %s", share,
                               code_in_words(finding->code));
    if (in_kernel) {
        g_string_append_printf(sentence->out, ", %.0f%% in the kernel",
                               percent_of(finding->kernel_ns, finding->kind_ns));
        add_resources(sentence, " for ");
    }
}

static void add_affinity(const Sentence *sentence, const Thread *waiter)
{
    uint32_t cpus = trace_machine_cpus(model_trace(graph_model(sentence->graph)), waiter->tid);
    uint32_t allowed = thread_allowed_cpus(waiter, cpus);
    if (allowed < cpus)
        g_string_append_printf(sentence->out, "; it is pinned to %u of the %u CPUs", allowed, cpus);
}

static void describe_queueing(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    const char *name = finding->cause->name;
    if (name == label_name(LABEL_IDLE) && finding->cause_ns > finding->kind_ns / 2) {
        g_string_append(sentence->out, cause_in_words(CAUSE_RUNQUEUE, name));
        add_repeats(sentence, finding->part->times.count, finding->part->times.p50_ns,
                    finding->part->ns);
        g_string_append(sentence->out, ", with no CPU short");
        return;
    }
    const Thread *holder = thread_of(sentence, finding->part->thread);
    const Thread *waiter = thread_of(sentence, finding->waiter);
    if (waiter && waiter->role == ROLE_GARBAGE_COLLECTOR && !sentence->has_via)
        g_string_append_printf(sentence->out, "%s ", thread_group_name(waiter, ""));
    g_string_append(sentence->out, legend[CAUSE_RUNQUEUE].heading);
    if (!is_label(name))
        g_string_append_printf(
            sentence->out, ", %sheld by %s",
            percent_of(finding->cause_ns, finding->kind_ns) < 90 ? "most often " : "", name);
    if (holder && waiter && holder->name == name && holder != waiter &&
        is_same_process(holder, waiter))
        g_string_append(sentence->out, ", another of its own threads");
    if (waiter)
        add_affinity(sentence, waiter);
}

/* What it waited in: its own code, else the library's or the kernel's function. */
static void add_place(const Sentence *sentence, bool has_call)
{
    const Finding *finding = sentence->finding;
    if (finding->code_ns > finding->kind_ns / 3)
        add_code(sentence, finding->code);
    else if (finding->cause->function && !has_call && !finding->code.function)
        add_code(sentence, (Code){finding->cause->function});
}

static bool is_timeout(const WaitGraph *graph, const Finding *finding)
{
    WaitKind kind = graph_site(graph, finding->part->site).kind;
    return finding->cause->kind == CAUSE_TIMER && (kind == WAIT_POLL || kind == WAIT_CONDITION);
}

static bool is_unanswered(const Finding *finding)
{
    return finding->unanswered_ns > finding->kind_ns / 2;
}

static void describe_goroutines(const Sentence *sentence)
{
    g_string_append(sentence->out, "all goroutines waiting, until a timer fired");
    add_own_repeats(sentence);
    if (sentence->finding->code.function)
        g_string_append_printf(sentence->out, ", the last of them in %s",
                               code_in_words(sentence->finding->code));
    g_string_append(sentence->out, "; goroutines' own waits, as for a mutex, are not visible");
}

static void describe_short_processes(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    g_string_append_printf(sentence->out, "starting and running %s short processes, at %s each",
                           format_count(finding->brief.count).text,
                           format_duration(finding->kind_ns / finding->brief.count).text);
    g_string_append_printf(sentence->out, "; %.0f%% of it was in %s",
                           percent_of(finding->brief.name_ns, finding->kind_ns),
                           finding->brief.name);
}

/* Computing, sleeping or being stopped. Returns whether that says all that there is to say. */
static bool describe_doing(const Sentence *sentence, bool is_named)
{
    GString *out = sentence->out;
    const Finding *finding = sentence->finding;
    CauseKind kind = finding->cause->kind;
    const Thread *thread = thread_of(sentence, finding->thread);
    if (thread && thread->role == ROLE_GO_SCHEDULER && kind == CAUSE_TIMER) {
        describe_goroutines(sentence);
        return true;
    }
    if (!is_named && is_short_processes(finding)) {
        describe_short_processes(sentence);
        return true;
    }
    const char *doer = is_named ? "" : name_of_doer(sentence);
    g_string_append(out, doer);
    if (kind == CAUSE_CPU && thread && *doer && doer == thread_group_name(thread, ""))
        return true;
    const char *doing =
        is_timeout(sentence->graph, finding) ? " waiting for a timeout" : legend[kind].after_name;
    g_string_append(out, doing + is_named);
    const char *stopper = graph_site(sentence->graph, finding->part->site).call;
    if (kind == CAUSE_STOPPED && stopper)
        g_string_append_printf(out, " by %s %s", strcmp(stopper, "freezer") ? "a" : "the", stopper);
    if (kind == CAUSE_CPU)
        describe_computing(sentence);
    return kind == CAUSE_CPU;
}

static void describe_unexplained_lock(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    const char *name = finding->cause->name;
    g_string_append_printf(sentence->out, "waiting for %s, ",
                           lock_in_words(is_label(name) ? NULL : name));
    if (finding->via && graph_resource(sentence->graph, finding->via->site).name == name)
        g_string_append_printf(sentence->out, "held by %s for reasons that the trace does not show",
                               process_in_words(thread_of(sentence, finding->via->holder)));
    else
        g_string_append(sentence->out, "whose holder the trace does not show");
}

/* `is_named`: the sentence has just named whose doing it is. */
static void describe_cause(const Sentence *sentence, bool is_named)
{
    GString *out = sentence->out;
    const Finding *finding = sentence->finding;
    const BlamedCause *cause = finding->cause;
    const Legend *words = &legend[cause->kind];
    gsize start = out->len;
    switch (cause->kind) {
    case CAUSE_RUNQUEUE:
        describe_queueing(sentence);
        return;
    case CAUSE_UNKNOWN:
        g_string_append_printf(out, "%s in a way that the trace cannot tell: %s",
                               sentence->has_via ? "held up" : "spent",
                               cause_in_words(cause->kind, cause->name) +
                                   strlen(words->before_name));
        add_resources(sentence, ", waiting for ");
        add_place(sentence, true);
        return;
    case CAUSE_CPU:
    case CAUSE_TIMER:
    case CAUSE_STOPPED:
        if (describe_doing(sentence, is_named))
            return;
        break;
    case CAUSE_NETWORK:
        g_string_append(out, words->heading);
        add_resources(sentence, ", for ");
        if (is_unanswered(finding))
            g_string_append(out, ", until the wait timed out");
        break;
    case CAUSE_LOCK:
        describe_unexplained_lock(sentence);
        break;
    case CAUSE_INTERRUPT:
        if (finding->thread == NO_THREAD) {
            g_string_append_printf(out, "taken by the interrupt handler %s", cause->name);
            break;
        }
        G_GNUC_FALLTHROUGH;
    default:
        g_string_append(out, cause_in_words(cause->kind, cause->name));
        if (cause->kind != CAUSE_LIMIT)
            add_resources(sentence, ", for ");
    }
    if (!sentence->has_via && sentence->verbosity == WORDS_FULL)
        add_own_repeats(sentence);
    const char *waiter = cause->chain->len ? cause->chain->pdata[cause->chain->len - 1] : NULL;
    if (!is_named && waiter && waiter != sentence->subject->name && cause->kind != CAUSE_DEVICE &&
        !strstr(out->str + start, waiter) && !strchr(out->str + start, '*'))
        g_string_append_printf(out, ", through %s", waiter);
    WaitSite site = graph_site(sentence->graph, finding->part->site);
    add_place(sentence, site.resource != 0 || cause->kind == CAUSE_STOPPED);
}

/* The disk, the kernel's work and getting going again, all for one file. */
static void describe_io(const Sentence *sentence, bool is_named)
{
    const Finding *finding = sentence->finding;
    const Thread *thread = thread_of(sentence, finding->thread);
    if (!is_named && thread && thread->command && !is_same_process(thread, sentence->subject))
        g_string_append_printf(sentence->out, "%s ", thread->name);
    if (!add_resources(sentence, "in "))
        g_string_append(sentence->out, "in file I/O");
    if (finding->cause->kind == CAUSE_DISK) {
        g_string_append_printf(sentence->out, ", %s",
                               cause_in_words(CAUSE_DISK, finding->cause->name));
        if (!sentence->has_via)
            add_own_repeats(sentence);
    }
    add_place(sentence, true);
}

static const char *name_with_pid(const Thread *thread, const Thread *waiter)
{
    if (!is_same_process(thread, waiter))
        return process_in_words(thread);
    return thread->name == waiter->name ? intern_string("another thread") : thread->name;
}

static bool leaves_guest(const Sentence *sentence, const BlamedWait *via)
{
    const Trace *trace = model_trace(graph_model(sentence->graph));
    return trace_guest_of(trace, thread_of(sentence, via->waiter)->tid) &&
           !trace_guest_of(trace, thread_of(sentence, via->holder)->tid);
}

/* Returns whether the thread that it names last is the one whose doing the cause is. */
static bool describe_via(const Sentence *sentence)
{
    GString *out = sentence->out;
    const BlamedWait *via = sentence->finding->via;
    const Thread *waiter = thread_of(sentence, via->waiter);
    const Thread *holder = thread_of(sentence, via->holder);
    const Thread *doer = thread_of(sentence, sentence->finding->thread);
    bool is_lock = graph_site(sentence->graph, via->site).kind == WAIT_LOCK;
    if (percent_of(sentence->finding->via_ns, sentence->finding->ns) < 90)
        g_string_append(out, "mostly ");
    if (waiter->name != sentence->subject->name)
        g_string_append_printf(out, "%s ", waiter->name);
    bool is_disk = graph_resource(sentence->graph, via->site).kind == RESOURCE_DEVICE;
    g_string_append_printf(out, "waiting for %s%s", is_disk ? "the disk " : "",
                           site_in_words(sentence->graph, via->site));
    add_repeats(sentence, via->times.count, via->times.p50_ns, via->ns);
    if (is_lock && sentence->verbosity == WORDS_FULL)
        add_code(sentence, via->code);
    if (is_lock && via->waiters > 1)
        g_string_append_printf(out, ", with %u threads taking turns", via->waiters);
    bool is_doer = doer && (is_same_process(doer, holder) || doer->name == holder->name);
    const char *name = name_with_pid(is_doer && !is_lock ? doer : holder, waiter);
    if (is_lock)
        g_string_append_printf(out, ". It was held by %s, which was ", name);
    else
        g_string_append_printf(out, ", where %s%s was ",
                               leaves_guest(sentence, via) ? "the host's " : "", name);
    CauseKind kind = sentence->finding->cause->kind;
    if (!is_doer && (kind == CAUSE_CPU || kind == CAUSE_TIMER || kind == CAUSE_STOPPED))
        g_string_append(out, "held up by ");
    return is_doer;
}

void describe_finding(GString *out, const WaitGraph *graph, const Finding *finding,
                      const Change *change, const Thread *subject, Verbosity verbosity)
{
    Sentence sentence = {out, graph, finding, change, subject, verbosity};
    const BlamedWait *via = finding->via;
    ResourceKind passed = via ? graph_resource(graph, via->site).kind : RESOURCE_NONE;
    sentence.has_via =
        via && via->waiter != NO_THREAD && finding->cause->kind != CAUSE_LOCK &&
        finding->cause->name != label_name(LABEL_IDLE) &&
        (graph_site(graph, via->site).kind == WAIT_LOCK || passed == RESOURCE_SOCKET ||
         (passed != RESOURCE_NONE && leaves_guest(&sentence, via)) ||
         (passed == RESOURCE_PIPE && graph_resource(graph, via->site).name[0] == '/'));
    bool is_named = sentence.has_via && describe_via(&sentence);
    (is_io(&sentence) ? describe_io : describe_cause)(&sentence, is_named);
}

const char *remedy_in_words(const WaitGraph *graph, const Finding *finding, const Change *change)
{
    int64_t typical = finding->part->times.p50_ns;
    if (change->kind == ANY_CAUSE)
        return finding->call_kind == WAIT_SYNC         ? "Not syncing, as by batching the writes,"
               : finding->call_kind == WAIT_PAGE_FAULT ? "Having it in memory"
                                                       : "Avoiding that I/O";
    if (change->name == label_name(LABEL_IDLE))
        return "Fewer hand-overs, or one CPU for both sides,";
    if (change->kind == CAUSE_CPU && g_strcmp0(change->name, "garbage collection") == 0)
        return "Halving that, as a larger heap may,";
    if (change->kind == CAUSE_CPU && is_short_processes(finding))
        return "Starting half as many";
    if (change->kind == CAUSE_CPU && finding->call_ns > finding->kind_ns / 2 &&
        (finding->call_kind == WAIT_READ || finding->call_kind == WAIT_WRITE))
        return "Halving that, as fewer and larger calls may,";
    if (change->kind == CAUSE_TIMER && is_timeout(graph, finding))
        return "Not waiting";
    if (change->kind == CAUSE_NETWORK && is_unanswered(finding))
        return "A prompt answer";
    if (change->kind == CAUSE_INTERRUPT && finding->thread == NO_THREAD)
        return "Moving it to another CPU";
    /* Linux delays an acknowledgement by 40 ms, and Nagle's algorithm waits for it. */
    if (change->kind == CAUSE_NETWORK && finding->count > MIN_REPEATS &&
        typical >= 39 * MILLISECOND && typical <= 45 * MILLISECOND)
        return "That is how long a delayed ACK holds up Nagle's algorithm: try TCP_NODELAY. An "
               "instant reply";
    /* TCP sends a SYN again after a second. */
    if (change->kind == CAUSE_NETWORK && finding->call_kind == WAIT_CONNECT && typical >= SECOND &&
        typical <= SECOND + 70 * MILLISECOND)
        return "That is how long TCP takes to resend a dropped SYN, as when a listen backlog is "
               "full. An instant reply";
    return legend[change->kind].remedy;
}
