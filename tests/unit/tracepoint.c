/* Tracepoints of machines and kernels that no fixture comes from. */
#include "formats/tracepoint/tracepoint.h"

#include "base/intern.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define FIELD(declaration, offset, size)                                                           \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:0;\n"

typedef struct {
    uint16_t type;
    uint8_t flags, preempt_count;
    int32_t pid;
    uint32_t words[4];
    char text[16];
} Raw;

/* Aborts unless the record makes an event, or makes none, as `expected`. */
static Event decode_expecting(bool expected, const char *system, const char *name,
                              const char *fields_and_print, Raw raw)
{
    static const char kallsyms[] = "1000 T hrtimer_wakeup\n2000 T _etext\n";
    static const char strings[] = "0x3000 : \"Rescheduling interrupts\"\n";
    g_autoptr(Trace) trace = trace_new();
    g_autoptr(Symbols) symbols = symbols_new(trace, NULL, NULL, NULL);
    symbols_set_kallsyms(symbols, kallsyms, strlen(kallsyms));
    g_autoptr(Tracepoints) set = tracepoints_new(trace, symbols);
    tracepoints_add_strings(set, cursor_over(strings, strlen(strings), false));
    g_autofree char *text =
        g_strconcat("name: ", name, "\nID: 1\nformat:\n", FIELD("unsigned char common_flags", 2, 1),
                    FIELD("int common_pid", 4, 4), "\n", fields_and_print, NULL);
    tracepoints_add(set, intern_string(system), cursor_over(text, strlen(text), false));
    Event event = {0};
    bool decoded =
        tracepoint_decode(set, tracepoints_find(set, 1), (uint8_t *)&raw, sizeof raw, &event);
    assert_int_equal(decoded, expected);
    return event;
}

static Event decode(const char *system, const char *name, const char *fields_and_print, Raw raw)
{
    return decode_expecting(true, system, name, fields_and_print, raw);
}

static const char *exit_reason(const char *description, uint32_t first, uint32_t second)
{
    return decode("kvm", "kvm_exit", description, (Raw){.words = {first, second}}).kvm.reason;
}

// clang-format off
static const char X86_EXIT[] =
    FIELD("unsigned int exit_reason", 8, 4) FIELD("u32 isa", 12, 4)
    "\nprint fmt: \"%s\", (REC->isa == 1) ? __print_symbolic(REC->exit_reason & 0xffff, "
    "{ 12, \"HLT\" }, { 33, \"INVALID_STATE\" }) : __print_symbolic(REC->exit_reason, "
    "{ 0x040 + 14, \"PF excp\" }, { 0x078, \"hlt\" }, { -1, \"invalid_guest_state\" })\n";

static const char ARM_EXIT[] =
    FIELD("int ret", 8, 4) FIELD("unsigned int esr_ec", 12, 4)
    "\nprint fmt: \"%s: %s\", __print_symbolic(REC->ret, {0, \"IRQ\" }, {2, \"TRAP\" }), "
    "__print_symbolic(REC->esr_ec, { (0x00), \"UNKNOWN\" }, { ((((0x01UL)))), \"WFx\" })\n";

static const char NEW_FORK[] =
    FIELD("__data_loc char[] child_comm", 8, 4) FIELD("pid_t child_pid", 12, 4);
static const char OLD_WAKEUP[] =
    FIELD("char comm[TASK_COMM_LEN]", 24, 16) FIELD("pid_t pid", 8, 4) FIELD("int prio", 12, 4)
    FIELD("int success", 16, 4);
static const char NEW_RENAME[] = FIELD("char oldcomm[16]", 8, 16) FIELD("char newcomm[16]", 24, 16);
static const char IPI[] = FIELD("__u32 icr_low", 8, 4) FIELD("__u32 dest_id", 12, 4);
static const char BLOCKED[] = FIELD("pid_t pid", 8, 4) FIELD("bool io_wait", 12, 4);
// clang-format on

static void test_exit_reasons(void **state G_GNUC_UNUSED)
{
    assert_string_equal(exit_reason(X86_EXIT, 12, 1), "HLT");
    assert_string_equal(exit_reason(X86_EXIT, 0x80000021, 1), "INVALID_STATE");
    assert_string_equal(exit_reason(X86_EXIT, 0x78, 2), "hlt");
    assert_string_equal(exit_reason(X86_EXIT, 0x4e, 2), "PF excp");
    assert_string_equal(exit_reason(X86_EXIT, UINT32_MAX, 2), "invalid_guest_state");
    assert_string_equal(exit_reason(X86_EXIT, 12, 2), "0xc");
    assert_string_equal(exit_reason(ARM_EXIT, 2, 1), "WFx");
    assert_string_equal(exit_reason(ARM_EXIT, 0, 1), "IRQ");
}

static void test_only_a_physical_ipi_names_a_vcpu(void **state G_GNUC_UNUSED)
{
    Event direct = decode("kvm", "kvm_apic_ipi", IPI, (Raw){.words = {251, 3}});
    assert_int_equal(direct.kvm.vcpu, 3);
    assert_int_equal(direct.kvm.vector, 251);
    Event logical = decode("kvm", "kvm_apic_ipi", IPI, (Raw){.words = {251 | 1 << 11, 3}});
    assert_int_equal(logical.kvm.vcpu, -1);
}

static void test_names_behind_a_location(void **state G_GNUC_UNUSED)
{
    Raw raw = {.words = {6 << 16 | offsetof(Raw, text), 42}, .text = "child"};
    Event fork = decode("sched", "sched_process_fork", NEW_FORK, raw);
    assert_string_equal(fork.fork.comm.text, "child");
    assert_int_equal(fork.fork.tid, 42);
    raw.words[0] = 600 << 16 | offsetof(Raw, text);
    assert_string_equal(decode("sched", "sched_process_fork", NEW_FORK, raw).fork.comm.text, "");
}

static void test_fields_that_come_and_go(void **state G_GNUC_UNUSED)
{
    Event wakeup = decode("sched", "sched_wakeup", OLD_WAKEUP, (Raw){.words = {42, 120, 1}});
    assert_int_equal(wakeup.wake.target_cpu, NO_CPU);
    decode_expecting(false, "sched", "sched_wakeup", OLD_WAKEUP, (Raw){.words = {42, 120, 0}});
    assert_int_equal(decode("task", "task_rename", NEW_RENAME, (Raw){0}).rename.tid, NO_TID);
    Event blocked = decode("sched", "sched_blocked_reason", BLOCKED, (Raw){.words = {42, 1}});
    assert_int_equal(blocked.wait_stat.iowait, ANSWER_YES);
}

static void test_interrupt_names_and_context(void **state G_GNUC_UNUSED)
{
    Event timer = decode("timer", "hrtimer_expire_entry", FIELD("void * function", 8, 4),
                         (Raw){.flags = 0x19, .words = {0x1000}});
    assert_string_equal(timer.irq.name, "hrtimer_wakeup");
    assert_int_equal(timer.context, CONTEXT_HARDIRQ);
    Event ipi = decode("ipi", "ipi_entry", FIELD("const char * reason", 8, 4),
                       (Raw){.flags = 0x11, .words = {0x3000}});
    assert_string_equal(ipi.irq.name, "Rescheduling interrupts");
    assert_int_equal(ipi.context, CONTEXT_SOFTIRQ);
    Event vector = decode("irq_vectors", "local_timer_entry", FIELD("int vector", 8, 4), (Raw){0});
    assert_string_equal(vector.irq.name, "local_timer");
}

static void test_fields_outside_the_record_or_missing(void **state G_GNUC_UNUSED)
{
    decode_expecting(false, "irq", "softirq_entry", FIELD("unsigned int vec", 38, 4), (Raw){0});
    decode_expecting(false, "irq", "softirq_entry", FIELD("unsigned int other", 8, 4), (Raw){0});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exit_reasons),
        cmocka_unit_test(test_only_a_physical_ipi_names_a_vcpu),
        cmocka_unit_test(test_names_behind_a_location),
        cmocka_unit_test(test_fields_that_come_and_go),
        cmocka_unit_test(test_interrupt_names_and_context),
        cmocka_unit_test(test_fields_outside_the_record_or_missing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
