#include "present/timeline/process_tree.h"

#include "base/units.h"
#include "graph/vm/vm.h"
#include "query/focus.h"

enum { MAX_OPEN_THREADS = 24 };
#define NEVER_IDLE_NS (100 * MILLISECOND)

typedef struct Node Node;
struct Node {
    Process process;
    ThreadId eldest;
    Node *parent, *first_child, *next_sibling;
    bool matters; /* it or a descendant is in the focus, or is a VM */
};

typedef struct {
    ThreadRow *rows;
    GPtrArray *nodes;
    Node **node_of; /* by ThreadId */
    GHashTable *by_pid;
    const Trace *trace;
    GPtrArray *vms; /* Node */
} Builder;

static void node_free(void *data)
{
    Node *node = data;
    g_ptr_array_unref(node->process.threads);
    g_free(node);
}

static Node *add_node(Builder *builder, int32_t pid)
{
    Node *node = g_new(Node, 1);
    *node = (Node){.process = {.pid = pid, .threads = g_ptr_array_new(), .span = {MAX_TIME, 0}},
                   .eldest = NO_THREAD};
    g_ptr_array_add(builder->nodes, node);
    return node;
}

static void join(Builder *builder, Node *node, ThreadId id, Role role)
{
    ThreadRow *row = &builder->rows[id];
    Process *process = &node->process;
    if (builder->node_of[id] || !row->thread->observed)
        return;
    builder->node_of[id] = node;
    row->role = role;
    g_ptr_array_add(process->threads, row);
    process->span.start = MIN(process->span.start, row->thread->start);
    process->span.end = MAX(process->span.end, row->thread->end);
    node->eldest = MIN(node->eldest, id);
}

static void add_vm(Builder *builder, const Vm *vm)
{
    const Thread *first = builder->rows[g_array_index(vm->vcpus, Vcpu, 0).thread].thread;
    Node *node = add_node(builder, vm->pid == NO_TID ? first->tid : vm->pid);
    node->process.vm = vm->name;
    for (guint i = 0; i < vm->vcpus->len; i++)
        join(builder, node, g_array_index(vm->vcpus, Vcpu, i).thread, ROLE_VCPU);
    for (guint i = 0; vm->devices && i < vm->devices->len; i++)
        join(builder, node, g_array_index(vm->devices, ThreadId, i), ROLE_DEVICE);
    if (node->eldest == NO_THREAD)
        node_free(g_ptr_array_steal_index(builder->nodes, builder->nodes->len - 1));
    else if (vm->pid != NO_TID)
        g_hash_table_insert(builder->by_pid, GINT_TO_POINTER(vm->pid), node);
}

static void add_thread(Builder *builder, const Thread *thread)
{
    if (!thread->observed || builder->node_of[thread->id])
        return;
    int32_t pid = thread->pid == NO_TID ? thread->tid : thread->pid;
    Node *node = g_hash_table_lookup(builder->by_pid, GINT_TO_POINTER(pid));
    bool reuses_pid =
        node && thread->tid == pid && thread->born && thread->start >= node->process.span.end;
    if (!node || reuses_pid) {
        node = add_node(builder, pid);
        g_hash_table_insert(builder->by_pid, GINT_TO_POINTER(pid), node);
    }
    join(builder, node, thread->id, ROLE_NONE);
}

static int leader_first(const void *a, const void *b)
{
    const Thread *left = (*(ThreadRow *const *)a)->thread;
    const Thread *right = (*(ThreadRow *const *)b)->thread;
    return (right->tid == right->pid) - (left->tid == left->pid);
}

static bool is_idle(const ThreadRow *row, Span trace)
{
    const Thread *thread = row->thread;
    int64_t busy = thread_active_ns(thread);
    /* One that was first seen late has been there all along. */
    int64_t life = thread->end - (thread->born ? thread->start : trace.start);
    bool on_path = row->path_ns > (trace.end - trace.start) / 200;
    return !on_path && row->role == ROLE_NONE && !row->flushes && busy < NEVER_IDLE_NS &&
           busy < life / 100;
}

static void judge_threads(Node *node, Span trace)
{
    Process *process = &node->process;
    guint shown = 0;
    if (!process->vm)
        g_ptr_array_sort(process->threads, leader_first);
    node->matters = process->vm != NULL;
    for (guint i = 0; i < process->threads->len; i++) {
        ThreadRow *row = process->threads->pdata[i];
        bool small_focus = row->in_focus && process->threads->len <= MAX_OPEN_THREADS;
        row->idle = !small_focus && is_idle(row, trace);
        shown += !row->idle;
        node->matters |= row->in_focus || row->flushes;
    }
    process->idle = !shown && !node->matters;
    process->open = node->matters && process->threads->len > 1 && shown <= MAX_OPEN_THREADS;
}

static int by_age(const void *a, const void *b)
{
    ThreadId left = (*(Node *const *)a)->eldest;
    ThreadId right = (*(Node *const *)b)->eldest;
    return (left > right) - (left < right);
}

/* A parent is older than its child, which rules out cycles. A guest's first processes go under its
 * VM. */
static Node *find_parent(const Builder *builder, const Node *node)
{
    ThreadId id = node->eldest;
    for (ThreadId up; (up = builder->rows[id].thread->parent) < id; id = up) {
        if (builder->node_of[up])
            return builder->node_of[up];
    }
    const Guest *guest = trace_guest_of(builder->trace, builder->rows[id].thread->tid);
    for (guint i = 0; guest && i < builder->vms->len; i++) {
        Node *vm = builder->vms->pdata[i];
        if (vm->process.vm == guest->vm)
            return vm;
    }
    return NULL;
}

/* Siblings go by age, but those that lead to the focus come first. */
static void link_nodes(const Builder *builder, Node *root)
{
    for (guint i = builder->nodes->len; i--;) {
        Node *node = builder->nodes->pdata[i];
        Node *parent = find_parent(builder, node);
        node->parent = parent ? parent : root;
        node->parent->matters |= node->matters;
        node->parent->process.idle &= node->process.idle;
    }
    for (int matters = 0; matters < 2; matters++) {
        for (guint i = builder->nodes->len; i--;) {
            Node *node = builder->nodes->pdata[i];
            if (node->matters != matters)
                continue;
            node->next_sibling = node->parent->first_child;
            node->parent->first_child = node;
        }
    }
}

static GPtrArray *in_tree_order(const Node *root)
{
    GPtrArray *order = g_ptr_array_new_with_free_func(node_free);
    for (Node *node = root->first_child; node;) {
        node->process.depth = node->parent == root ? 0 : node->parent->process.depth + 1;
        g_ptr_array_add(order, node);
        if (node->first_child) {
            node = node->first_child;
            continue;
        }
        while (node && !node->next_sibling)
            node = node->parent;
        node = node ? node->next_sibling : NULL;
    }
    return order;
}

GPtrArray *process_tree(const Model *model, ThreadRow *rows, const GPtrArray *vms)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autofree Node **node_of = g_new0(Node *, model_thread_count(model));
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    Builder builder = {rows, nodes, node_of, by_pid, model_trace(model)};
    for (guint i = 0; i < vms->len; i++)
        add_vm(&builder, vms->pdata[i]);
    g_autoptr(GPtrArray) vm_nodes = builder.vms = g_ptr_array_new();
    g_ptr_array_extend(vm_nodes, nodes, NULL, NULL);
    for (ThreadId id = 0; id < model_thread_count(model); id++)
        add_thread(&builder, rows[id].thread);
    g_ptr_array_sort(nodes, by_age);
    for (guint i = 0; i < nodes->len; i++)
        judge_threads(nodes->pdata[i], model_span(model));
    Node root = {0};
    link_nodes(&builder, &root);
    return in_tree_order(&root);
}
