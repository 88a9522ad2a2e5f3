/* The fields of the events that text decodes to, which no command prints as they are. */
#include "formats/read.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LINE "            task-7     [001] d..2.    10.000001: "
#define OTHER_CPU "           other-8     [002] d..2.    10.000001: "
#define PERF "task     7 [001]    10.000001: "
#define WAKING "sched_waking: comm=a pid=9 prio=120 target_cpu=000\n"

typedef struct {
    Trace *trace;
    GString *text;
} Summary;

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static void describe_fields(GString *out, const Event *e)
{
    static const char *const kvm_names[] = {"entry", "exit", "wakeup", "inject", "accept", "ipi"};
    if (e->kind == EVENT_IRQ_ENTRY || e->kind == EVENT_IRQ_EXIT)
        g_string_append_printf(out, "%s kind %d %d %s", e->kind == EVENT_IRQ_ENTRY ? "in" : "out",
                               e->irq.kind, e->irq.number, or_dash(e->irq.name));
    else if (e->kind == EVENT_BLOCK_ISSUE || e->kind == EVENT_BLOCK_COMPLETE)
        g_string_append_printf(out, "%c %x %" PRIu64 " %" PRIu64, "-RW"[e->block.operation],
                               e -> block.device, e->block.sector, e->block.bytes);
    else if (e->kind == EVENT_KVM_VCPU_WAKEUP)
        g_string_append_printf(out, "halted %" PRId64 " polled %d", e->kvm.halted_ns,
                               e->kvm.polled);
    else if (e->kind >= EVENT_KVM_ENTRY && e->kind <= EVENT_KVM_IPI)
        g_string_append_printf(out, "%s %d %d %s", kvm_names[e->kind - EVENT_KVM_ENTRY],
                               e->kvm.vcpu, e->kvm.vector, or_dash(e->kvm.reason));
    else if (e->kind == EVENT_WAIT_STAT)
        g_string_append_printf(out, "waited %d %" PRId64 " %c iowait %c%s", e->wait_stat.tid,
                               e->wait_stat.delay, e->wait_stat.state == TASK_BLOCKED ? 'D' : 'S',
                               "?ny"[e->wait_stat.iowait],
                               e -> wait_stat.sleeper_stack ? " own" : "");
    else if (e->kind == EVENT_WAKING || e->kind == EVENT_WAKEUP || e->kind == EVENT_MIGRATE)
        g_string_append_printf(out, "wake %d cpu %d in %c", e->wake.tid, e->wake.target_cpu,
                               "?tsh"[e->context]);
    else if (e->kind == EVENT_RENAME)
        g_string_append_printf(out, "%d %s>%s", e->rename.tid, e->rename.old_comm.text,
                               e->rename.new_comm.text);
    else if (e->kind == EVENT_LOST)
        g_string_append_printf(out, "lost %" PRIu64 " on %d at %" PRId64, e->lost.count, e->cpu,
                               e->time);
    else if (e->kind == EVENT_SAMPLE)
        g_string_append_printf(out, "sample %d/%d %" PRIu64, e->tgid, e->tid, e->sample.period);
    else if (e->kind == EVENT_SWITCH_OUT)
        g_string_append(out, e->change.prev_state == TASK_PREEMPTED ? "preempted" : "off");
    else
        g_string_append(out, e->kind == EVENT_SWITCH_IN ? "on" : "event");
}

static void describe(void *data, const Event *events, size_t count)
{
    Summary *summary = data;
    const StackTable *stacks = summary->trace->stacks;
    for (const Event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_OTHER || event->kind == EVENT_THREAD_INFO)
            continue;
        g_string_append(summary->text, summary->text->len ? "; " : "");
        describe_fields(summary->text, event);
        for (StackId stack = event->stack; stack; stack = stack_caller(stacks, stack)) {
            Frame frame = stack_frame(stacks, stack);
            g_string_append_printf(summary->text, " < %s", or_dash(frame.function));
            if (!frame.function)
                g_string_append_printf(summary->text, "%" PRIx64, frame.offset);
            g_string_append_printf(summary->text, "@%s",
                                   frame.kernel ? "k" : or_dash(frame.module));
        }
    }
}

static void expect(const char *text, const char *description)
{
    g_autoptr(Input) input = input_open_memory(text, strlen(text), NULL);
    g_autoptr(Trace) trace = trace_new();
    g_autoptr(GString) found = g_string_new(NULL);
    EventSink sink = {describe, &(Summary){trace, found}};
    assert_true(read_trace(input, &(ReadOptions){.jobs = 1, .stacks = true}, trace, sink, NULL));
    assert_string_equal(found->str, description);
    assert_int_equal(trace->quality.malformed, 0);
}

static void vm_exits_have_the_kernels_names(G_GNUC_UNUSED void **state)
{
    expect(LINE "kvm_exit: vcpu 3 reason HLT rip 0xffff1 info1 0x0 info2 0x0\n", "exit 3 -1 HLT");
    expect(LINE "kvm_exit: reason EPT_VIOLATION rip 0xffff1 info 181 0\n",
           "exit -1 -1 EPT_VIOLATION");
    expect(LINE "kvm_exit: vcpu 0 reason PF excp rip 0x1 info1 0x0\n", "exit 0 -1 PF excp");
    expect(LINE "kvm_exit:   reason EXIT_HLT rip 0x1 info 0 0\n", "exit -1 -1 hlt");
    expect(LINE "kvm_exit:   reason EXIT_IOIO rip 0x1 info 0 0\n", "exit -1 -1 io");
    expect(LINE "kvm_exit:   exit_reason=124 guest_rip=0x1 isa=2 vcpu_id=1\n", "exit 1 -1 msr");
    expect(LINE "kvm_exit:   exit_reason=0xc guest_rip=0x1 isa=0x1\n", "exit -1 -1 HLT");
    expect(LINE "kvm_exit: TRAP: HSR_EC: 0x0001 (WFx), PC: 0xffff1\n", "exit -1 -1 WFx");
    expect(LINE "kvm_exit: IRQ: HSR_EC: 0x0000 (UNKNOWN), PC: 0xffff1\n", "exit -1 -1 IRQ");
    expect(LINE "kvm_exit:   ret=2 esr_ec=1 vcpu_pc=0xffff1\n", "exit -1 -1 WFx");
}

static void other_kvm_events(G_GNUC_UNUSED void **state)
{
    expect(LINE "kvm_entry: vcpu 12, rip 0xffff1\n", "entry 12 -1 -");
    expect(LINE "kvm_entry: PC: 0xffff1\n", "entry -1 -1 -");
    expect(LINE "kvm_entry:  vcpu_id=2 rip=0x1\n", "entry 2 -1 -");
    expect(LINE "kvm_vcpu_wakeup: poll time 123456789 ns, polling valid\n",
           "halted 123456789 polled 1");
    expect(LINE "kvm_vcpu_wakeup:  ns=72 waited=1 valid=1\n", "halted 72 polled 0");
    expect(LINE "kvm_apic_accept_irq: apicid 1a vec 236 (Fixed|edge)\n", "accept 26 236 -");
    expect(LINE "kvm_apic_accept_irq: apicid=26 dm=0 tm=0 vec=236\n", "accept 26 236 -");
    expect(LINE "kvm_msi_set_irq: dst 1 vec 35 (Fixed|physical|edge)\n", "inject 1 35 -");
    expect(LINE "kvm_msi_set_irq: dst 2 vec 35 (Fixed|logical|edge)\n", "inject -1 35 -");
    expect(LINE "kvm_msi_set_irq: address=4276097024 data=35\n", "inject 1 35 -");
    expect(LINE "kvm_apic_ipi: dst 1 vec 251 (Fixed|physical|de-assert|edge|dst)\n", "ipi 1 251 -");
    expect(LINE "kvm_apic_ipi: dst 0 vec 252 (Fixed|physical|assert|edge|all-but-self)\n",
           "ipi -1 252 -");
    expect(LINE "kvm_apic_ipi: icr_low=251 dest_id=1\n", "ipi 1 251 -");
    expect(LINE "kvm_set_irq: gsi 4 level 1 source 0\n" LINE
                "kvm_set_irq: gsi 4 level 0 source 0\n",
           "inject -1 -1 -");
    expect(LINE "vgic_update_irq_pending: VCPU: 1, IRQ 27, level: 1\n", "inject 1 27 -");
}

static void interrupts_and_timers(G_GNUC_UNUSED void **state)
{
    expect(LINE "irq_handler_entry: irq=28 name=PCIe PME\n", "in kind 0 28 PCIe PME");
    expect(LINE "local_timer_entry: vector=236\n", "in kind 1 236 local_timer");
    expect(LINE "ipi_exit: (Rescheduling interrupts)\n", "out kind 1 0 Rescheduling interrupts");
    expect(LINE "softirq_exit: vec=4 [action=BLOCK]\n", "out kind 2 4 -");
    expect(LINE "hrtimer_expire_entry: hrtimer=0x1 now=5 function=hrtimer_wakeup/0x0\n",
           "in kind 3 0 hrtimer_wakeup");
    expect(LINE "timer_expire_entry: timer=0x1 function=0xffffffff81000000 now=4\n",
           "in kind 4 0 -");
    expect(LINE "ext4_sync_file_exit: dev 8,1 ino 5 ret 0\n", "");
}

static void block_requests(G_GNUC_UNUSED void **state)
{
    expect(LINE "block_rq_issue: 254,16 FWS 4096 () 2048 + 8 be,0,4 [a) b]\n",
           "W fe00010 2048 4096");
    expect(LINE "block_rq_complete: 8,0 RA (28 00) 12345678901 + 16 [0]\n",
           "R 800000 12345678901 8192");
    expect(LINE "block_rq_complete: 8,0 FF () 18446744073709551615 + 0 [0]\n",
           "- 800000 18446744073709551615 0");
    expect(LINE
           "block_rq_issue: dev=266338304 sector=0x10 nr_sector=8 bytes=4096 rwbs=RS comm=a cmd=\n",
           "R fe00000 16 4096");
}

static void the_schedulers_rarer_events(G_GNUC_UNUSED void **state)
{
    expect(LINE "sched_stat_iowait: comm=a pid=1 pid=9 delay=4053118123 [ns]\n",
           "waited 9 4053118123 D iowait y");
    expect(LINE "sched_blocked_reason: pid=9 iowait=0 caller=f+0x1/0x2\n",
           "waited 9 -1 D iowait n");
    expect(LINE "sched_migrate_task: comm=a pid=9 prio=120 orig_cpu=0 dest_cpu=3\n",
           "wake 9 cpu 3 in t");
    expect(LINE "sched_wakeup: comm=a pid=9 prio=120 success=1 target_cpu=002 state=W\n",
           "wake 9 cpu 2 in t");
    expect(LINE "sched_wakeup: comm=a pid=9 prio=120 success=0 target_cpu=002\n", "");
    expect(LINE "task_rename: oldcomm=a newcomm=b oom_score_adj=0\n", "-1 a>b");
    expect(LINE "sched_process_exit: comm=a pid=9 prio=120 group_dead=true\n", "event");
}

static void flags_give_the_context(G_GNUC_UNUSED void **state)
{
    expect("a-7 [001] dNs3 10.000001: " WAKING, "wake 9 cpu 0 in s");
    expect("a-7 [001] d..H1.. 10.000001: " WAKING, "wake 9 cpu 0 in h");
    expect("a-7 [001]-0x11 10.000001: " WAKING, "wake 9 cpu 0 in s");
    expect("a-7 [001] 10.000001: " WAKING, "wake 9 cpu 0 in ?");
    expect("a-7 (-----) [001] .... 10.000001: " WAKING, "wake 9 cpu 0 in ?");
}

static void a_stack_belongs_to_the_last_event_of_its_cpu(G_GNUC_UNUSED void **state)
{
    expect(LINE WAKING OTHER_CPU WAKING LINE
           "<stack trace>\n => try_to_wake_up+0x1/0x2\n => add\n" LINE
           "<user stack trace>\n => /lib/c.so[+0x12]\n =>  <00007f01>\n => ??\n",
           "wake 9 cpu 0 in t < try_to_wake_up@k < add@k < -12@/lib/c.so < -7f01@-; wake 9 cpu 0 "
           "in t");
    expect(LINE WAKING LINE
           "kernel_stack:   <stack trace >\n=> schedule (ffffffff81)\n=> ffffffff82\n",
           "wake 9 cpu 0 in t < schedule@k < -ffffffff82@k");
    expect(LINE WAKING LINE "kmalloc: bytes=1\n" LINE "<stack trace>\n => kmalloc\n",
           "wake 9 cpu 0 in t");
}

static void loss_ends_at_the_next_event_of_its_cpu(G_GNUC_UNUSED void **state)
{
    expect("a-7 [001] 1.000000: x: y\nCPU:1 [LOST EVENTS]\na-7 [001] 1.000002: x: y\n",
           "lost 0 on 1 at 1000002000");
    expect("# entries-in-buffer/entries-written: 2/12   #P:2\na-7 [001] 1.000000: x: y\n"
           "##### CPU 0 buffer started ####\na-8 [000] 2.000000: x: y\na-8 [000] 3.000000: x: y\n",
           "lost 10 on 1 at 1000000000; lost 0 on 0 at 2000000000");
}

static void perf_headers(G_GNUC_UNUSED void **state)
{
    expect("DOM Worker 1 1234 cycles:\n\t1 f (/a)\n", "sample 0/1234 0 < f@/a");
    expect("a 12/13          5 cycles:u:\n\t1 f (/a)\n", "sample 12/13 5 < f@/a");
    expect("12345    13 [000] 1.000001: 7 cpu/event=0x3c/k:\n", "sample 0/13 7");
    expect("   a    13 1.000001:  7 cycles:  ffffffffb42071f4 f+0x1 ([kernel.kallsyms])\n",
           "sample 0/13 7 < f@k");
    expect("a 13 [-01] 1.000001: cycles:\n", "sample 0/13 0");
    expect("a 12/13 1.000001:\n\t1 f (/a)\n", "sample 12/13 0 < f@/a");
    expect("a\t13 [007] 1.000001:\t\t1000 task-clock:u:\n        b3\tf() (/a)\n",
           "sample 0/13 1000 < f()@/a");
}

static void perf_frames(G_GNUC_UNUSED void **state)
{
    expect(
        PERF
        "cycles:\n\t1 f(int (*)(char)) const+0x1f ([JIT app cache])\n  a.c:12\n"
        "\t2 [unknown] (/a.so (deleted))\n\t3 g (inlined)\n\t4 [unknown] ([unknown])\n\t5 h()\n",
        "sample 0/7 0 < f(int (*)(char)) const@[JIT app cache] < -2@/a.so (deleted) < g@- < -4@- "
        "< h()@-");
}

static void perf_records_besides_samples(G_GNUC_UNUSED void **state)
{
    expect(PERF "PERF_RECORD_SWITCH OUT preempt\n" PERF "PERF_RECORD_SWITCH IN\n" PERF
                "PERF_RECORD_SWITCH_CPU_WIDE OUT          next pid/tid:     0/0\n" PERF
                "PERF_RECORD_COMM: a:7/7\n" PERF "PERF_RECORD_LOST lost 8\n",
           "preempted; on; off; lost 8 on 1 at 10000001000");
    expect("a 1 1.000003: cycles:\na 2 1.000001: cycles:\na 3 1.000001: cycles:\n",
           "sample 0/2 0; sample 0/3 0; sample 0/1 0");
    expect(PERF " 200340467 sched:sched_switch: \n\t1 nap (/a)\n",
           "waited 7 200340467 S iowait ? own < nap@/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vm_exits_have_the_kernels_names),
        cmocka_unit_test(other_kvm_events),
        cmocka_unit_test(interrupts_and_timers),
        cmocka_unit_test(block_requests),
        cmocka_unit_test(the_schedulers_rarer_events),
        cmocka_unit_test(flags_give_the_context),
        cmocka_unit_test(a_stack_belongs_to_the_last_event_of_its_cpu),
        cmocka_unit_test(loss_ends_at_the_next_event_of_its_cpu),
        cmocka_unit_test(perf_headers),
        cmocka_unit_test(perf_frames),
        cmocka_unit_test(perf_records_besides_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
