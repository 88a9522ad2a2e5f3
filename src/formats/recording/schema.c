#include "formats/recording/schema.h"

/* These enumerations are stored by value. */
G_STATIC_ASSERT(TASK_SLEEPING == 3 && TASK_BLOCKED == 4 && TASK_ZOMBIE == 8 && TASK_WAITING == 12);
G_STATIC_ASSERT(WAKE_THREAD == 1 && WAKE_TIMER == 3 && WAKE_INTERRUPT == 5);
G_STATIC_ASSERT(CONTEXT_HARDIRQ == 3 && ANSWER_YES == 2 && BLOCK_WRITE == 2);
G_STATIC_ASSERT(TLB_SYNCED_REMOTE == 3 && RESOURCE_DEVICE == 8 && WAIT_OTHER == 15);

/* Far above any true value, and low enough that analyses can add them up. */
#define MAX_DURATION (INT64_C(1) << 56)
#define MAX_AMOUNT (INT64_C(1) << 48)

// clang-format off
#define FIELD(type, member, min, max) \
    {type, offsetof(Event, member), sizeof(((Event *)NULL)->member), min, max}
#define SCHEMA(type, fields, name) {type, G_N_ELEMENTS(fields), fields, name}
// clang-format on
#define NUMBER(member, max) FIELD(FIELD_UNSIGNED, member, 0, max)
#define OPTIONAL(member, max) FIELD(FIELD_SIGNED, member, -1, max)
#define TID(member) OPTIONAL(member, MAX_TID)
#define EARLIER(member) FIELD(FIELD_EARLIER, member, -1, MAX_TIME)
#define STRING(member) FIELD(FIELD_STRING, member, 0, 0)
#define COMM(member) FIELD(FIELD_COMM, member, 0, 0)
/* NO_CPU is -1 in a file. */
#define CPU(member) OPTIONAL(member, MAX_CPUS - 1)
#define PRIORITY(member) OPTIONAL(member, INT16_MAX)
#define WHERE CPU(cpu), TID(tid), NUMBER(context, CONTEXT_HARDIRQ), FIELD(FIELD_STACK, stack, 0, 0)
#define SITE FIELD(FIELD_SITE, site, 0, 0)
#define STATE NUMBER(change.prev_state, TASK_WAITING), NUMBER(change.iowait, ANSWER_YES)

static const Field bare[] = {WHERE};
static const Field change[] = {WHERE,
                               STATE,
                               TID(change.prev_tid),
                               TID(change.next_tid),
                               PRIORITY(change.prev_prio),
                               PRIORITY(change.next_prio),
                               SITE};
static const Field state[] = {WHERE, STATE, SITE};
static const Field site[] = {WHERE, SITE};
static const Field wake[] = {WHERE,
                             TID(wake.tid),
                             CPU(wake.target_cpu),
                             PRIORITY(wake.prio),
                             NUMBER(wake.cause, WAKE_INTERRUPT),
                             STRING(wake.source),
                             SITE};
static const Field birth[] = {WHERE, TID(fork.tid), NUMBER(fork.is_thread, ANSWER_YES),
                              COMM(fork.comm)};
static const Field execution[] = {WHERE, TID(exec.tid), TID(exec.old_tid), STRING(exec.filename)};
static const Field death[] = {WHERE, TID(task.tid)};
static const Field renaming[] = {WHERE, TID(rename.tid), COMM(rename.old_comm),
                                 COMM(rename.new_comm)};
static const Field info[] = {WHERE,
                             TID(tgid),
                             STRING(info.name),
                             STRING(info.cgroup),
                             NUMBER(info.current, 1),
                             NUMBER(info.target, 1),
                             STRING(info.command),
                             STRING(info.affinity)};
static const Field block[] = {WHERE, NUMBER(block.device, UINT32_MAX),
                              NUMBER(block.operation, BLOCK_WRITE), NUMBER(block.sector, INT64_MAX),
                              NUMBER(block.bytes, UINT32_MAX)};
static const Field halt[] = {WHERE, NUMBER(kvm.halted_ns, MAX_DURATION), NUMBER(kvm.polled, 1),
                             OPTIONAL(kvm.vcpu, INT32_MAX)};
static const Field injection[] = {WHERE, OPTIONAL(kvm.vcpu, INT32_MAX),
                                  OPTIONAL(kvm.vector, INT32_MAX)};
static const Field guest_entry[] = {WHERE, OPTIONAL(kvm.vcpu, INT32_MAX)};
static const Field guest_exit[] = {WHERE, OPTIONAL(kvm.vcpu, INT32_MAX), STRING(kvm.reason)};
static const Field sample[] = {WHERE, NUMBER(sample.source, UINT32_MAX),
                               NUMBER(sample.period, MAX_AMOUNT), SITE};
static const Field total[] = {
    WHERE, NUMBER(wait_total.state, TASK_WAITING), NUMBER(wait_total.iowait, ANSWER_YES),
    NUMBER(wait_total.ns, MAX_DURATION), NUMBER(wait_total.count, MAX_AMOUNT)};
static const Field flush[] = {WHERE,
                              TID(tgid),
                              OPTIONAL(tlb.vcpu, INT32_MAX),
                              NUMBER(tlb.kind, TLB_SYNCED_REMOTE),
                              NUMBER(tlb.shape, 2),
                              EARLIER(tlb.started),
                              EARLIER(tlb.requested),
                              TID(tlb.requester),
                              NUMBER(tlb.broadcast, UINT32_MAX),
                              NUMBER(tlb.mmu_mask, UINT32_MAX),
                              NUMBER(tlb.startup, 1)};
static const Field reply[] = {WHERE,
                              NUMBER(reply.connection, UINT32_MAX),
                              STRING(reply.endpoint),
                              EARLIER(reply.arrived),
                              EARLIER(reply.read),
                              TID(reply.reader),
                              NUMBER(reply.bytes_in, UINT32_MAX),
                              NUMBER(reply.bytes_out, UINT32_MAX),
                              NUMBER(reply.flags, UINT8_MAX)};
static const Field call[] = {WHERE,
                             STRING(call.peer),
                             EARLIER(call.sent),
                             EARLIER(call.arrived),
                             TID(call.sender),
                             TID(call.responder)};
static const Field earlier_wait[] = {WHERE,
                                     NUMBER(earlier_wait.state, TASK_WAITING),
                                     NUMBER(earlier_wait.iowait, ANSWER_YES),
                                     NUMBER(earlier_wait.cause, WAKE_INTERRUPT),
                                     EARLIER(earlier_wait.start),
                                     EARLIER(earlier_wait.woken),
                                     EARLIER(earlier_wait.resumed),
                                     EARLIER(earlier_wait.ran_until),
                                     SITE};
static const Field loss[] = {WHERE, NUMBER(lost.count, MAX_AMOUNT)};

const EventSchema event_schemas[EVENT_KIND_COUNT] = {
    [EVENT_OTHER] = SCHEMA(32, bare, NULL),
    [EVENT_SWITCH] = SCHEMA(33, change, "sched_switch"),
    [EVENT_SWITCH_IN] = SCHEMA(34, bare, "sched_switch"),
    [EVENT_WAKING] = SCHEMA(35, wake, "sched_waking"),
    [EVENT_WAKEUP_NEW] = SCHEMA(36, wake, "sched_wakeup_new"),
    [EVENT_MIGRATE] = SCHEMA(37, wake, "sched_migrate_task"),
    [EVENT_FORK] = SCHEMA(38, birth, "task_newtask"),
    [EVENT_EXEC] = SCHEMA(39, execution, "sched_process_exec"),
    [EVENT_EXIT] = SCHEMA(40, death, "sched_process_exit"),
    [EVENT_RENAME] = SCHEMA(41, renaming, "task_rename"),
    [EVENT_THREAD_INFO] = SCHEMA(42, info, NULL),
    [EVENT_ASLEEP] = SCHEMA(43, state, NULL),
    [EVENT_BLOCK_ISSUE] = SCHEMA(44, block, "block_rq_issue"),
    [EVENT_BLOCK_COMPLETE] = SCHEMA(45, block, "block_rq_complete"),
    [EVENT_KVM_VCPU_WAKEUP] = SCHEMA(46, halt, "kvm_vcpu_wakeup"),
    [EVENT_KVM_INJECT] = SCHEMA(47, injection, "kvm_inject"),
    [EVENT_KVM_ACCEPT_IRQ] = SCHEMA(48, injection, "kvm_apic_accept_irq"),
    [EVENT_KVM_IPI] = SCHEMA(49, injection, "kvm_apic_ipi"),
    [EVENT_KVM_ENTRY] = SCHEMA(80, guest_entry, "kvm_entry"),
    [EVENT_KVM_EXIT] = SCHEMA(81, guest_exit, "kvm_exit"),
    [EVENT_SAMPLE] = SCHEMA(50, sample, "cpu-clock"),
    [EVENT_WAIT_TOTAL] = SCHEMA(51, total, "wait_total"),
    [EVENT_TLB] = SCHEMA(52, flush, "tlb_flush"),
    [EVENT_LOST] = SCHEMA(53, loss, NULL),
    [EVENT_WAIT_SITE] = SCHEMA(60, site, NULL),
    [EVENT_EARLIER_WAIT] = SCHEMA(61, earlier_wait, NULL),
    [EVENT_REPLY] = SCHEMA(70, reply, "request_reply"),
    [EVENT_CALL] = SCHEMA(71, call, "request_call"),
};
