#include "record/tlb/qemu_layout.h"

#include <string.h>

enum { MAX_WRAPPER_DEPTH = 4, MAX_CPU_STATE_SIZE = 1 << 20 };

static const struct {
    const char *wrapper, *broadcaster, *worker;
} shape_names[SHAPE_COUNT] = {
    {"tlb_flush_by_mmuidx", "tlb_flush_by_mmuidx_all_cpus_synced",
     "tlb_flush_by_mmuidx_async_work"},
    {"tlb_flush_page_by_mmuidx", "tlb_flush_page_by_mmuidx_all_cpus_synced",
     "tlb_flush_page_by_mmuidx_async_0"},
    {"tlb_flush_range_by_mmuidx", "tlb_flush_range_by_mmuidx_all_cpus_synced",
     "tlb_flush_range_by_mmuidx_async_0"},
};

/* The compiler may inline a broadcaster into any of these. */
static const char *const outer_broadcasters[] = {
    "tlb_flush_all_cpus_synced",
    "tlb_flush_page_all_cpus_synced",
    "tlb_flush_page_bits_by_mmuidx_all_cpus_synced",
};

#define FOR_EACH_LINK(link, function)                                                              \
    for (const Link *(link) = (const Link *)(function)->links->data;                               \
         (link) && (link) < (const Link *)(function)->links->data + (function)->links->len;        \
         (link)++)

static const Function *require(QemuLayout *layout, const char *name, GError **error)
{
    const Function *function = code_decode(layout->code, code_find(layout->code, name));
    if (!function)
        (void)fail(error, "it has no symbol for %s", name);
    return function;
}

static bool runs(const Function *function, uint64_t target)
{
    FOR_EACH_LINK(link, function)
    {
        if (link->target == target && link->kind != LINK_ADDRESS)
            return true;
    }
    return false;
}

static int worker_shape(const QemuLayout *layout, uint64_t start)
{
    for (int shape = 0; shape < SHAPE_COUNT; shape++) {
        if (layout->sites[shape] == start)
            return shape;
    }
    return NO_SHAPE;
}

static bool find_queue(QemuLayout *layout, GError **error)
{
    static const char *const names[] = {"async_run_on_cpu", "async_safe_run_on_cpu",
                                        "process_queued_cpu_work"};
    uint64_t *starts[] = {&layout->sites[SITE_QUEUE], &layout->sites[SITE_QUEUE_SAFE],
                          &layout->queue_runner};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const Function *function = require(layout, names[i], error);
        if (!function)
            return false;
        *starts[i] = function->start;
    }
    return true;
}

/* qemu_get_cpu() walks the vCPUs, and the only int that it reads from them is cpu_index. */
static bool find_cpu_index(QemuLayout *layout, GError **error)
{
    const Function *function = require(layout, "qemu_get_cpu", error);
    if (!function)
        return false;
    const GArray *reads = function->int_reads;
    int64_t offset = reads->len == 1 ? g_array_index(reads, int64_t, 0) : 0;
    if (offset <= 0 || offset > MAX_CPU_STATE_SIZE)
        return fail(error, "qemu_get_cpu does not show where a vCPU's number is kept");
    layout->cpu_index_offset = (uint32_t)offset;
    return true;
}

/* Notes what a broadcaster queues, and who queues the remote items: itself or a static helper. */
static bool note_broadcaster(QemuLayout *layout, const Function *function)
{
    bool queues_remotes = runs(function, layout->sites[SITE_QUEUE]);
    g_hash_table_add(layout->broadcasters, GSIZE_TO_POINTER(function->start));
    FOR_EACH_LINK(link, function)
    {
        void *target = GSIZE_TO_POINTER(link->target);
        const Function *callee = code_decode(layout->code, link->target);
        if (link->kind == LINK_ADDRESS) {
            g_hash_table_insert(layout->callbacks, target, GINT_TO_POINTER(NO_SHAPE));
        } else if (callee && !code_is_exported(layout->code, link->target) &&
                   runs(callee, layout->sites[SITE_QUEUE])) {
            g_hash_table_add(layout->broadcasters, target);
            queues_remotes = true;
        }
    }
    return queues_remotes && runs(function, layout->sites[SITE_QUEUE_SAFE]);
}

static bool find_broadcasters(QemuLayout *layout, GError **error)
{
    for (int shape = 0; shape < SHAPE_COUNT; shape++) {
        const char *name = shape_names[shape].broadcaster;
        const Function *function = require(layout, name, error);
        if (!function)
            return false;
        if (!note_broadcaster(layout, function))
            return fail(error, "%s does not call the work queue's functions, which may be inlined",
                        name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(outer_broadcasters); i++) {
        uint64_t start = code_find(layout->code, outer_broadcasters[i]);
        const Function *function = code_decode(layout->code, start);
        if (function)
            note_broadcaster(layout, function);
    }
    return true;
}

/* The worker for whole TLBs is itself queued; the others, by a callback that only unpacks its
 * argument. One that loops holds an inlined worker, whose helpers must not pass for the worker. */
static bool is_also_queued(QemuLayout *layout, int shape, uint64_t candidate)
{
    if (shape == SITE_ALL)
        return g_hash_table_contains(layout->callbacks, GSIZE_TO_POINTER(candidate));
    GHashTableIter callbacks;
    g_hash_table_iter_init(&callbacks, layout->callbacks);
    for (void *start; g_hash_table_iter_next(&callbacks, &start, NULL);) {
        const Function *callback = code_decode(layout->code, GPOINTER_TO_SIZE(start));
        if (callback && !callback->loops && worker_shape(layout, callback->start) == NO_SHAPE &&
            runs(callback, candidate))
            return true;
    }
    return false;
}

/* The one static function that both the wrapper and the queued callbacks lead to; else 0. */
static uint64_t scan_for_worker(QemuLayout *layout, int shape, const Function *wrapper)
{
    uint64_t found = 0;
    FOR_EACH_LINK(link, wrapper)
    {
        if (link->kind == LINK_ADDRESS || code_is_exported(layout->code, link->target) ||
            worker_shape(layout, link->target) != NO_SHAPE ||
            !is_also_queued(layout, shape, link->target))
            continue;
        if (found && found != link->target)
            return 0;
        found = link->target;
    }
    return found;
}

static bool find_workers(QemuLayout *layout, GError **error)
{
    layout->from_symbols = true;
    for (int shape = 0; shape < SHAPE_COUNT; shape++) {
        const Function *wrapper = require(layout, shape_names[shape].wrapper, error);
        if (!wrapper)
            return false;
        uint64_t worker = code_find(layout->code, shape_names[shape].worker);
        if (!worker) {
            layout->from_symbols = false;
            worker = scan_for_worker(layout, shape, wrapper);
        }
        if (!code_decode(layout->code, worker) || !runs(wrapper, worker))
            return fail(error, "%s does not lead to exactly one worker, which may be inlined",
                        shape_names[shape].wrapper);
        layout->sites[shape] = worker;
    }
    return true;
}

/* The workers that `start` runs, as bits, by way of nothing but the wrappers' tail calls: these
 * leave the worker a return address in the callback, or in the queue's runner. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_WRAPPER_DEPTH bounds it
static unsigned shapes_run_by(QemuLayout *layout, uint64_t start, int depth)
{
    if (worker_shape(layout, start) != NO_SHAPE)
        return 1U << worker_shape(layout, start);
    const char *name = code_name(layout->code, start);
    bool is_wrapper = name && g_str_has_prefix(name, "tlb_flush") && !strstr(name, "_all_cpus");
    const Function *function = depth == 0 || is_wrapper ? code_decode(layout->code, start) : NULL;
    if (!function || depth > MAX_WRAPPER_DEPTH)
        return 0;
    unsigned shapes = 0;
    FOR_EACH_LINK(link, function)
    {
        if (link->kind == LINK_JUMP || (link->kind == LINK_CALL && depth == 0))
            shapes |= shapes_run_by(layout, link->target, depth + 1);
    }
    return shapes;
}

static int only_shape_run_by(QemuLayout *layout, uint64_t callback)
{
    unsigned shapes = shapes_run_by(layout, callback, 0);
    return __builtin_popcount(shapes) == 1 ? __builtin_ctz(shapes) : NO_SHAPE;
}

static bool check_callbacks(QemuLayout *layout, GError **error)
{
    GHashTableIter callbacks;
    g_hash_table_iter_init(&callbacks, layout->callbacks);
    for (void *start; g_hash_table_iter_next(&callbacks, &start, NULL);) {
        int shape = only_shape_run_by(layout, GPOINTER_TO_SIZE(start));
        if (shape == NO_SHAPE)
            return fail(error, "a broadcast queues a function, at %p, that runs no known worker",
                        start);
        g_hash_table_iter_replace(&callbacks, GINT_TO_POINTER(shape));
    }
    return true;
}

static void find_optional_sites(QemuLayout *layout)
{
    layout->sites[SITE_VM_START] = code_find(layout->code, "vm_start");
    layout->sites[SITE_RESET] = code_find(layout->code, "cpu_reset");
    /* A debug build makes no tail calls, so this callback's flush would pass for a vCPU's own. */
    uint64_t commit = code_find(layout->code, "tcg_commit_cpu");
    if (commit && qemu_layout_callback_shape(layout, commit) == NO_SHAPE) {
        layout->sites[SITE_COMMIT] = commit;
        g_hash_table_insert(layout->callbacks, GSIZE_TO_POINTER(commit), GINT_TO_POINTER(SITE_ALL));
    }
}

/* Debian packs several targets together. */
static char *debian_debug_package(const char *program)
{
    static const char *const families[][2] = {
        {"x86", "x86"}, {"i386", "x86"},  {"aarch64", "arm"}, {"arm", "arm"},
        {"ppc", "ppc"}, {"mips", "mips"}, {"sparc", "sparc"},
    };
    g_autofree char *name = g_path_get_basename(program);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (strstr(name, families[i][0]))
            return g_strdup_printf("qemu-system-%s-dbgsym", families[i][1]);
    }
    return g_strdup("qemu-system-*-dbgsym");
}

static bool resolve(QemuLayout *layout, GError **error)
{
    const Code *code = layout->code;
    g_autoptr(GError) cause = NULL;
    if (find_queue(layout, &cause) && find_cpu_index(layout, &cause) &&
        find_broadcasters(layout, &cause) && find_workers(layout, &cause) &&
        check_callbacks(layout, &cause)) {
        find_optional_sites(layout);
        return true;
    }
    if (!code_find(code, "qemu_get_cpu") && !code_has_text(code, "QEMU emulator version"))
        return fail(error, "it is not QEMU's system emulator (qemu-system-ARCH)");
    g_autofree char *package = debian_debug_package(code_origin(code));
    return fail(error,
                "cannot tell for certain where this QEMU flushes its TLB, so nothing was probed: "
                "%s.\nInstall its debug package (Debian and Ubuntu: %s; Fedora: dnf "
                "debuginfo-install),\nor build it with TCG, with symbols and without link-time "
                "optimization",
                cause->message, package);
}

QemuLayout *qemu_layout_resolve(const char *path, GError **error)
{
    Code *code = code_open(path, error);
    if (!code)
        return NULL;
    g_autoptr(QemuLayout) layout = g_new(QemuLayout, 1);
    *layout = (QemuLayout){.code = code,
                           .broadcasters = g_hash_table_new(NULL, NULL),
                           .callbacks = g_hash_table_new(NULL, NULL)};
    return resolve(layout, error) ? g_steal_pointer(&layout) : NULL;
}

void qemu_layout_free(QemuLayout *layout)
{
    g_hash_table_unref(layout->broadcasters);
    g_hash_table_unref(layout->callbacks);
    code_free(layout->code);
    g_free(layout);
}

int qemu_layout_callback_shape(QemuLayout *layout, uint64_t callback)
{
    void *known;
    if (g_hash_table_lookup_extended(layout->callbacks, GSIZE_TO_POINTER(callback), NULL, &known))
        return GPOINTER_TO_INT(known);
    /* A request that is never answered would lengthen every later wait, so a callback that might
     * skip its flush is no request. */
    const Function *function = code_decode(layout->code, callback);
    int shape = function && !function->branches ? only_shape_run_by(layout, callback) : NO_SHAPE;
    g_hash_table_insert(layout->callbacks, GSIZE_TO_POINTER(callback), GINT_TO_POINTER(shape));
    return shape;
}

/* A call can be its function's last instruction. */
static void *caller_of(const QemuLayout *layout, uint64_t return_address)
{
    return GSIZE_TO_POINTER(code_function_start(layout->code, return_address - 1));
}

bool qemu_layout_is_broadcast(const QemuLayout *layout, uint64_t return_address)
{
    return g_hash_table_contains(layout->broadcasters, caller_of(layout, return_address));
}

bool qemu_layout_is_queued_work(const QemuLayout *layout, uint64_t return_address)
{
    void *caller = caller_of(layout, return_address);
    void *shape;
    return GPOINTER_TO_SIZE(caller) == layout->queue_runner ||
           (g_hash_table_lookup_extended(layout->callbacks, caller, NULL, &shape) &&
            GPOINTER_TO_INT(shape) != NO_SHAPE);
}
