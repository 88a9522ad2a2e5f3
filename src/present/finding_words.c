#include "present/finding_words.h"

#include "base/intern.h"
#include "base/units.h"
#include "present/legend.h"
#include "present/short_name.h"
#include "query/focus.h"

enum { NAME_COLUMNS = 60, PATH_COLUMNS = 44, COMMAND_COLUMNS = 60, MIN_REPEATS = 2 };

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static const char *fitted(const char *name, int columns)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_autofree char *fit = fit_name(short_name(valid), columns);
    return intern_string(fit);
}

/* A long path keeps its last components. */
static const char *short_path(const char *path)
{
    if (strlen(path) <= PATH_COLUMNS)
        return path;
    const char *slash = strchr(path + strlen(path) - PATH_COLUMNS, '/');
    return slash ? intern_printf("...%s", slash) : fitted(base_name(path), PATH_COLUMNS);
}

const char *code_in_words(Code code)
{
    if (!code.function)
        return NULL;
    const char *function = fitted(code.function, NAME_COLUMNS);
    if (!code.file)
        return function;
    const char *file = fitted(base_name(code.file), PATH_COLUMNS);
    return code.line ? intern_printf("%s (%s:%u)", function, file, code.line)
                     : intern_printf("%s (%s)", function, file);
}

static const char *lock_in_words(const char *name)
{
    if (!name)
        return intern_string("a lock");
    if (name[0] == '/')
        return intern_printf("the lock on %s", short_path(name));
    bool says_what_it_is = strcmp(name, "GIL") == 0 || strstr(name, " lock") ||
                           strstr(name, "monitor") || strstr(name, "mutex ");
    return intern_printf("the %s%s", says_what_it_is ? "" : "lock ", fitted(name, NAME_COLUMNS));
}

const char *site_in_words(const WaitGraph *graph, WaitSiteId id)
{
    WaitSite site = graph_site(graph, id);
    Resource resource = graph_resource(graph, id);
    if (site.kind == WAIT_LOCK)
        return lock_in_words(resource.name);
    if (!resource.name || site.kind == WAIT_LIMIT)
        return NULL;
    const char *name = short_path(resource.name);
    if (site.kind == WAIT_PAGE_FAULT)
        return intern_printf("page faults on %s", name);
    if (resource.kind == RESOURCE_FILE && site.call)
        return intern_printf("%s of %s", site.call, name);
    if (resource.kind == RESOURCE_PIPE)
        return intern_printf("%s%s%s", site.kind == WAIT_WRITE ? "room in " : "",
                             name[0] == '/' || name[0] == '.' ? "the pipe " : "", name);
    return resource.kind == RESOURCE_CHILD ? fitted(resource.name, COMMAND_COLUMNS)
                                           : intern_string(name);
}

/* Folders and then options are left out until it fits: what is left tells the steps apart. */
static const char *short_command(const char *command)
{
    g_auto(GStrv) words = g_strsplit(command, " ", -1);
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GString) operands = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        bool is_option = word != words && **word == '-';
        const char *text = is_option || strstr(*word, "://") ? *word : base_name(*word);
        g_string_append_printf(all, "%s%s", word == words ? "" : " ", text);
        if (!is_option || strcmp(text, "-c") == 0 || strcmp(text, "-o") == 0)
            g_string_append_printf(operands, "%s%s", word == words ? "" : " ", text);
    }
    GString *text = all->len <= COMMAND_COLUMNS ? all : operands;
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    if (g_utf8_strlen(valid, -1) <= COMMAND_COLUMNS)
        return intern_string(valid);
    return intern_printf("%.*s...", (int)(g_utf8_offset_to_pointer(valid, COMMAND_COLUMNS) - valid),
                         valid);
}

const char *command_in_words(const Thread *thread)
{
    return thread->command ? short_command(thread->command) : thread->name;
}

/* A compiler's driver is the step, and not the compiler that it spends its life waiting for. */
const char *step_in_words(const Model *model, const Thread *thread, const Thread *root)
{
    const Thread *step = thread;
    int64_t life = thread->end - thread->start;
    while (step->parent != NO_THREAD) {
        const Thread *parent = model_thread(model, step->parent);
        if (parent->pid == root->pid || !parent->command || !parent->born ||
            (parent->pid != step->pid &&
             (parent->first_exec < 0 || (parent->end - parent->start) / 3 * 2 > life)))
            break;
        step = parent;
    }
    return command_in_words(step);
}

typedef struct {
    GString *out;
    const WaitGraph *graph;
    const Finding *finding;
    const Change *change;
    const Thread *subject;
    Verbosity verbosity;
} Sentence;

static const Thread *thread_of(const Sentence *sentence, ThreadId id)
{
    return id == NO_THREAD ? NULL : model_thread(graph_model(sentence->graph), id);
}

static bool is_same_process(const Thread *a, const Thread *b)
{
    return a == b || (a->pid == b->pid && a->pid != NO_TID);
}

static void add_code(const Sentence *sentence, Code code)
{
    if (code.function)
        g_string_append_printf(sentence->out, ", in %s", code_in_words(code));
}

static void add_repeats(const Sentence *sentence, uint64_t count, int64_t typical)
{
    if (count >= MIN_REPEATS)
        g_string_append_printf(sentence->out, ", %s times %s", format_count(count).text,
                               format_duration(typical).text);
}

static void add_resources(const Sentence *sentence, const char *joint)
{
    const Finding *finding = sentence->finding;
    const char *first = site_in_words(sentence->graph, finding->site);
    if (!first || finding->site_ns < finding->ns / 4)
        return;
    g_string_append_printf(sentence->out, "%s%s", joint, first);
    if (finding->second_site && sentence->verbosity == WORDS_FULL)
        g_string_append_printf(
            sentence->out, " and %s",
            fitted(base_name(graph_resource(sentence->graph, finding->second_site).name),
                   PATH_COLUMNS));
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
    if (!thread || !thread->command || !thread->born ||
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
    if (finding->code.function)
        g_string_append_printf(sentence->out, ", %.0f%% of it in %s", share,
                               code_in_words(finding->code));
    if (finding->kernel_ns > finding->kind_ns / 2) {
        g_string_append_printf(sentence->out, ", %.0f%% in the kernel",
                               percent_of(finding->kernel_ns, finding->kind_ns));
        add_resources(sentence, " for ");
    }
}

static void describe_queueing(const Sentence *sentence)
{
    const Finding *finding = sentence->finding;
    const char *holder = finding->cause->name;
    if (holder == label_name(LABEL_IDLE) && finding->cause_ns > finding->kind_ns / 2) {
        g_string_append(sentence->out, cause_in_words(CAUSE_RUNQUEUE, holder));
        add_repeats(sentence, finding->part->times.count, finding->part->times.p50_ns);
        g_string_append(sentence->out, ", with no CPU short");
        return;
    }
    g_string_append(sentence->out, legend[CAUSE_RUNQUEUE].heading);
    if (!is_label(holder))
        g_string_append_printf(
            sentence->out, ", %sheld by %s",
            percent_of(finding->cause_ns, finding->kind_ns) < 90 ? "most often " : "", holder);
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

/* `is_named`: the sentence has just named whose doing it is. */
static void describe_cause(const Sentence *sentence, bool is_named)
{
    GString *out = sentence->out;
    const Finding *finding = sentence->finding;
    const BlamedCause *cause = finding->cause;
    const Thread *thread = thread_of(sentence, finding->thread);
    const Legend *words = &legend[cause->kind];
    WaitSite site = graph_site(sentence->graph, finding->part->site);
    gsize start = out->len;
    switch (cause->kind) {
    case CAUSE_RUNQUEUE:
        describe_queueing(sentence);
        return;
    case CAUSE_UNKNOWN:
        g_string_append_printf(out, "spent in a way that the trace cannot tell: %s",
                               cause_in_words(cause->kind, cause->name) +
                                   strlen(words->before_name));
        add_resources(sentence, ", waiting for ");
        add_place(sentence, true);
        return;
    case CAUSE_CPU:
    case CAUSE_TIMER:
    case CAUSE_STOPPED:
        if (thread && thread->role == ROLE_GO_SCHEDULER && cause->kind == CAUSE_TIMER) {
            g_string_append(out, "all goroutines waiting, until a timer fired");
            add_repeats(sentence, finding->count, finding->part->times.p50_ns);
            if (finding->code.function)
                g_string_append_printf(out, ", the last of them in %s",
                                       code_in_words(finding->code));
            g_string_append(out, "; goroutines' own waits, as for a mutex, are not visible");
            return;
        }
        const char *doer = is_named ? "" : name_of_doer(sentence);
        if (cause->kind == CAUSE_CPU && thread && doer == thread_group_name(thread, "") && *doer) {
            g_string_append(out, doer);
            return;
        }
        bool timed_out =
            cause->kind == CAUSE_TIMER && (site.kind == WAIT_POLL || site.kind == WAIT_CONDITION);
        g_string_append_printf(out, "%s%s", doer,
                               (timed_out ? " waiting for a timeout" : words->after_name) +
                                   is_named);
        if (cause->kind == CAUSE_STOPPED && site.call)
            g_string_append_printf(out, " by %s %s", strcmp(site.call, "freezer") ? "a" : "the",
                                   site.call);
        break;
    case CAUSE_NETWORK:
        g_string_append(out, words->heading);
        add_resources(sentence, ", for ");
        break;
    case CAUSE_LOCK:
        g_string_append_printf(out, "waiting for %s, whose holder the trace does not show",
                               lock_in_words(is_label(cause->name) ? NULL : cause->name));
        break;
    case CAUSE_INTERRUPT:
        if (!thread) {
            g_string_append_printf(out, "taken by the interrupt handler %s", cause->name);
            break;
        }
        G_GNUC_FALLTHROUGH;
    default:
        g_string_append(out, cause_in_words(cause->kind, cause->name));
        if (cause->kind != CAUSE_LIMIT)
            add_resources(sentence, ", for ");
    }
    if (cause->kind == CAUSE_CPU) {
        describe_computing(sentence);
        return;
    }
    if (!is_named && sentence->verbosity == WORDS_FULL)
        add_repeats(sentence, finding->count, finding->part->times.p50_ns);
    const char *waiter = cause->chain->len ? cause->chain->pdata[cause->chain->len - 1] : NULL;
    if (!is_named && waiter && waiter != sentence->subject->name && cause->kind != CAUSE_DEVICE &&
        !strstr(out->str + start, waiter))
        g_string_append_printf(out, ", through %s", waiter);
    add_place(sentence, site.resource != 0);
}

/* The disk, the kernel's work and getting going again, all for one file. */
static void describe_io(const Sentence *sentence, bool is_named)
{
    const Finding *finding = sentence->finding;
    const Thread *thread = thread_of(sentence, finding->thread);
    if (!is_named && thread && thread->command && !is_same_process(thread, sentence->subject))
        g_string_append_printf(sentence->out, "%s ", thread->name);
    add_resources(sentence, "in ");
    if (finding->cause->kind == CAUSE_DISK) {
        g_string_append_printf(sentence->out, ", %s",
                               cause_in_words(CAUSE_DISK, finding->cause->name));
        add_repeats(sentence, finding->count, finding->part->times.p50_ns);
    }
    add_place(sentence, true);
}

static const char *name_with_pid(const Thread *thread, const Thread *waiter)
{
    if (!is_same_process(thread, waiter))
        return intern_printf("%s (%d)", thread_full_name(thread),
                             thread->pid == NO_TID ? thread->tid : thread->pid);
    return thread->name == waiter->name ? intern_string("another thread") : thread->name;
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
    if (waiter->name != sentence->subject->name)
        g_string_append_printf(out, "%s ", waiter->name);
    g_string_append_printf(out, "waiting for %s", site_in_words(sentence->graph, via->site));
    add_repeats(sentence, via->times.count, via->times.p50_ns);
    if (is_lock && sentence->verbosity == WORDS_FULL)
        add_code(sentence, via->code);
    if (is_lock && via->waiters > 1)
        g_string_append_printf(out, ", with %u threads taking turns", via->waiters);
    bool is_doer = doer && (is_same_process(doer, holder) || doer->name == holder->name);
    const char *name = name_with_pid(is_doer && !is_lock ? doer : holder, waiter);
    if (is_lock)
        g_string_append_printf(out, ". It was held by %s, which was ", name);
    else
        g_string_append_printf(out, ", where %s was ", name);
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
    bool is_worth_naming =
        via && via->waiter != NO_THREAD && finding->cause->kind != CAUSE_LOCK &&
        finding->cause->name != label_name(LABEL_IDLE) &&
        (graph_site(graph, via->site).kind == WAIT_LOCK || passed == RESOURCE_SOCKET ||
         (passed == RESOURCE_PIPE && graph_resource(graph, via->site).name[0] == '/'));
    bool is_named = is_worth_naming && describe_via(&sentence);
    (is_io(&sentence) ? describe_io : describe_cause)(&sentence, is_named);
}

const char *remedy_in_words(const WaitGraph *graph, const Finding *finding, const Change *change)
{
    WaitSite site = graph_site(graph, finding->site);
    int64_t typical = finding->part->times.p50_ns;
    if (change->kind == ANY_CAUSE)
        return site.kind == WAIT_SYNC         ? "Not syncing, as by batching the writes,"
               : site.kind == WAIT_PAGE_FAULT ? "Having it in memory"
                                              : "Avoiding that I/O";
    if (change->name == label_name(LABEL_IDLE))
        return "Fewer hand-overs, or one CPU for both sides,";
    if (change->kind == CAUSE_CPU && g_strcmp0(change->name, "garbage collection") == 0)
        return "Halving that, as a larger heap may,";
    if (change->kind == CAUSE_INTERRUPT && finding->thread == NO_THREAD)
        return "Moving it to another CPU";
    /* Linux delays an acknowledgement by 40 ms, and Nagle's algorithm waits for it. */
    if (change->kind == CAUSE_NETWORK && finding->count > MIN_REPEATS &&
        typical >= 39 * MILLISECOND && typical <= 45 * MILLISECOND)
        return "That is how long a delayed ACK holds up Nagle's algorithm: try TCP_NODELAY. An "
               "instant reply";
    return legend[change->kind].remedy;
}

const char *change_in_words(const Change *change)
{
    static const char *const targets[] = {[TARGET_THREADS] = "all time of",
                                          [TARGET_COMMAND] = "the command",
                                          [TARGET_RESOURCE] = "the waits for",
                                          [TARGET_FUNCTION] = "the time in"};
    if (change->target == TARGET_CAUSE ||
        (change->target == TARGET_THREADS && change->kind != ANY_CAUSE))
        return change->name ? intern_printf("%s %s", cause_kind_name(change->kind), change->name)
                            : cause_kind_name(change->kind);
    const char *name = change->target == TARGET_RESOURCE ? short_path(change->matched)
                                                         : fitted(change->matched, NAME_COLUMNS);
    return change->kind == ANY_CAUSE ? intern_printf("%s %s", targets[change->target], name)
                                     : intern_printf("%s: %s %s", cause_kind_name(change->kind),
                                                     targets[change->target], name);
}
