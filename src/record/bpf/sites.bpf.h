/* What a thread waits on. No system call is hooked: a thread that leaves its CPU still has the
 * call's number and arguments in its saved registers. */
#pragma once

#include "record/bpf/limits.bpf.h"
#include "record/bpf/readiness.bpf.h"

const volatile RawCall calls[RAW_MAX_CALLS];

/* How much is asked for. */
typedef enum {
    FIND_CALL,        /* the call alone */
    FIND_FROM_AFAR,   /* all that needs none of the task's memory, as it is not the current one */
    FIND_KERNEL_WORK, /* of a sample: the file or socket that the kernel is working on */
    FIND_WAIT,
} Purpose;

enum { NOT_IN_CALL = -1, FOREIGN_CALL = -2, CONTENDED_MUTEX = 2 };
enum { PF_MAKES_NO_CALLS = PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING };

#ifdef __TARGET_ARCH_x86
enum { FIRST_CALL_WORD = 7, CALL_WORDS_END = 18, PC_WORD = 16, USER_64_BIT_CODE = 0x33 };

static __always_inline long decode_call(const __u64 *registers, __u64 *arguments)
{
    arguments[0] = registers[14];
    arguments[1] = registers[13];
    arguments[2] = registers[12];
    arguments[3] = registers[7];
    arguments[4] = registers[9];
    return (__u16)registers[17] == USER_64_BIT_CODE ? (long)registers[15] : FOREIGN_CALL;
}
#else
enum { FIRST_CALL_WORD = 0, CALL_WORDS_END = 36, PC_WORD = 32, PSR_MODE32_BIT = 0x10 };

static __always_inline long decode_call(const __u64 *registers, __u64 *arguments)
{
    arguments[0] = registers[34];
    for (int i = 1; i < CALL_ARGUMENTS; i++)
        arguments[i] = registers[i];
    return registers[33] & PSR_MODE32_BIT ? FOREIGN_CALL : (__s32)registers[35];
}
#endif

/* Fills in the words of pt_regs that decode_call() needs, and the pc. */
static __always_inline void read_call_registers(__u64 *registers, const __u64 *saved)
{
    read_kernel_words(registers + FIRST_CALL_WORD, saved + FIRST_CALL_WORD,
                      CALL_WORDS_END - FIRST_CALL_WORD);
}

/* glibc's mutex: the futex, a count, the owner's tid, and how many use it. */
static __always_inline bool looks_like_mutex(__u64 address)
{
    __u32 words[4] = {};
    bpf_probe_read_user(words, sizeof words, (void *)address);
    return words[2] > 0 && words[2] <= PID_MAX_LIMIT && words[3] > 0 && words[3] <= PID_MAX_LIMIT;
}

static __always_inline void find_futex(Inquiry *inquiry, __u32 slot, Purpose purpose, RawSite *site)
{
    const __u64 *arguments = inquiry->arguments;
    __u32 command = arguments[1] & FUTEX_COMMAND_MASK;
    if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ||
        (command == FUTEX_WAIT && (__u32)arguments[2] == CONTENDED_MUTEX && purpose == FIND_WAIT &&
         looks_like_mutex(arguments[0])))
        site->flags |= SITE_IS_LOCK;
    else if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
             command != FUTEX_WAIT_REQUEUE_PI)
        return;
    site->object = name_futex(inquiry, slot, arguments[0], !(arguments[1] & FUTEX_PRIVATE_FLAG));
}

static __always_inline void find_file_lock(__u32 slot, struct file *file, bool flock, RawSite *site)
{
    struct file_lock_context *locks = BPF_CORE_READ(file, f_inode, i_flctx);
    void *list = flock ? ADDRESS_OF(locks->flc_flock) : ADDRESS_OF(locks->flc_posix);
    site->flags |= SITE_IS_LOCK;
    site->object = name_file(slot, (__u64)file, find_lock_holder((__u64)list));
}

static __always_inline void find_polled(Inquiry *inquiry, __u32 slot, RawArgument argument,
                                        RawSite *site)
{
    Watch *watch = &inquiry->watch;
    if (argument == ARGUMENT_POLL)
        watch_poll(slot);
    else
        watch_select(slot);
    if (watch->count == 1 && (argument == ARGUMENT_POLL || (__u32)inquiry->arguments[0] <= 64)) {
        watch->count = 0;
        site->object =
            name_file(slot, (__u64)file_of((void *)inquiry->task, watch->descriptors[0]), 0);
    }
}

static __always_inline void find_object(Inquiry *inquiry, __u32 slot, Purpose purpose,
                                        RawArgument argument, RawSite *site)
{
    struct task_struct *task = (void *)inquiry->task;
    const __u64 *arguments = inquiry->arguments;
    bool waits = purpose != FIND_KERNEL_WORK;
    bool locks = argument == ARGUMENT_FLOCK ||
                 (argument == ARGUMENT_FCNTL &&
                  ((__u32)arguments[1] == F_SETLKW || (__u32)arguments[1] == F_OFD_SETLKW));
    if (argument == ARGUMENT_DESCRIPTOR) {
        site->object = name_file(slot, (__u64)file_of(task, arguments[0]), 0);
    } else if (argument == ARGUMENT_FUTEX && waits) {
        find_futex(inquiry, slot, purpose, site);
    } else if (argument == ARGUMENT_EPOLL && waits) {
        watch_epoll(&inquiry->watch, arguments);
    } else if (locks && waits) {
        find_file_lock(slot, file_of(task, arguments[0]), argument == ARGUMENT_FLOCK, site);
    } else if ((argument == ARGUMENT_POLL || argument == ARGUMENT_SELECT) && purpose == FIND_WAIT) {
        find_polled(inquiry, slot, argument, site);
    } else if (argument == ARGUMENT_PATH && purpose != FIND_FROM_AFAR) {
        site->object = name_user_path(slot, AT_FDCWD, arguments[0]);
    } else if (argument == ARGUMENT_PATH_AT && purpose != FIND_FROM_AFAR) {
        site->object = name_user_path(slot, arguments[0], arguments[1]);
    }
}

static __always_inline __u16 flags_of_call(const volatile RawCall *call, const __u64 *arguments)
{
    __u64 pointer = call->timeout_pointer, number = call->timeout_number;
    bool timed = (pointer && arguments[at_most(pointer - 1, CALL_ARGUMENTS - 1)]) ||
                 (number && (__s32)arguments[at_most(number - 1, CALL_ARGUMENTS - 1)] >= 0);
    bool empty = (call->argument == ARGUMENT_POLL && (__u32)arguments[1] == 0) ||
                 (call->argument == ARGUMENT_SELECT && (__u32)arguments[0] == 0);
    return SITE_IN_CALL | (timed ? SITE_TIMED : 0) | (empty ? SITE_NO_DESCRIPTORS : 0);
}

/* Gives a RawSite's bits. Outside a system call that is SITE_IN_FAULT, for the caller to check. */
__noinline __u64 find_site(__u32 slot, __u32 purpose)
{
    Inquiry *inquiry = inquiry_in(slot);
    RawSite site = {};
    if (!inquiry)
        return 0;
    read_call_registers(inquiry->registers, (void *)inquiry->registers_at);
    long number = decode_call(inquiry->registers, inquiry->arguments);
    if (number == NOT_IN_CALL)
        site.flags = SITE_IN_FAULT;
    if ((__u64)number >= RAW_MAX_CALLS)
        return site.bits;
    const volatile RawCall *call = &calls[at_most(number, RAW_MAX_CALLS - 1)];
    site.call = number;
    site.flags = flags_of_call(call, inquiry->arguments);
    if (purpose != FIND_CALL)
        find_object(inquiry, slot, purpose, call->argument, &site);
    return site.bits;
}

/* NULL for a thread that makes no system calls. `task` must be a pointer that BTF describes. */
static __always_inline Inquiry *begin_inquiry(Slot slot, struct task_struct *task)
{
    Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry || (BPF_CORE_READ(task, flags) & PF_MAKES_NO_CALLS))
        return NULL;
    inquiry->task = (__u64)task;
    inquiry->registers_at = HAS_HELPER(task_pt_regs) ? (__u64)bpf_task_pt_regs(task)
                                                     : (__u64)guess_user_registers(task);
    inquiry->hash = 0;
    inquiry->watch.count = inquiry->watch.is_epoll = 0;
    return inquiry;
}

static __always_inline Inquiry *inquire_of_current(void)
{
    return begin_inquiry(SLOT_INTERRUPTS_OFF,
                         HAS_HELPER(task_pt_regs) ? bpf_get_current_task_btf() : current_task());
}

static __always_inline __u32 count_faults(struct task_struct *task)
{
    return BPF_CORE_READ(more_of(task), min_flt) + BPF_CORE_READ(more_of(task), maj_flt);
}

/* A fault's address is not saved, but on_file_fault() has seen its file. That holds until the fault
 * is counted, and after it for the same instruction: the next page may be on its way in already. */
static __always_inline __u32 name_faulted_file(const Inquiry *inquiry, __u32 slack)
{
    const Fault *fault = &inquiry->fault;
    __u32 since = count_faults((void *)inquiry->task) - fault->count;
    if (!fault->mapping || since > slack ||
        (since > 0 && fault->pc != (__u32)inquiry->registers[PC_WORD]))
        return 0;
    struct address_space *mapping = (void *)fault->mapping;
    struct rb_node *any = BPF_CORE_READ(mapping, i_mmap.rb_root.rb_node);
    struct vm_area_struct___mapped *area =
        CONTAINER_OF(any, struct vm_area_struct___mapped, shared.rb);
    struct file *file = BPF_CORE_READ(area, vm_file);
    return name_file(SLOT_INTERRUPTS_OFF, any ? (__u64)file : 0, 0);
}

static __always_inline int note_fault(struct address_space *mapping)
{
    struct task_struct *task = current_task();
    Thread *thread = this_cpu() ? find_thread(task) : NULL;
    if (!thread || thread->distance == BYSTANDER || is_kernel_thread(task))
        return 0;
    __u64 registers[CALL_WORDS_END], arguments[CALL_ARGUMENTS];
    void *saved = HAS_HELPER(task_pt_regs) ? (void *)bpf_task_pt_regs(bpf_get_current_task_btf())
                                           : guess_user_registers(task);
    read_call_registers(registers, saved);
    if (decode_call(registers, arguments) == NOT_IN_CALL)
        thread->fault = (Fault){(__u64)mapping, count_faults(task), (__u32)registers[PC_WORD]};
    return 0;
}

SEC("raw_tp")
int BPF_PROG(on_file_fault, struct address_space *mapping)
{
    return note_fault(mapping);
}

/* For kernels before 6.12, which lack that tracepoint. A folio begins as a page does. */
SEC("raw_tp")
int BPF_PROG(on_page_cached, struct page *page)
{
    return note_fault(BPF_CORE_READ(page, mapping));
}

enum { FAULTS_IN_READ_AHEAD = 4096 };

/* These give a RawSite's bits, once the loader has been told of its object. */

__noinline __u64 inquire_at_switch(__u32 state, __u32 purpose, __u64 now)
{
    Inquiry *inquiry = inquire_of_current();
    if (!inquiry)
        return 0;
    bool on_io = state == RAW_IO_BLOCKED;
    RawSite site = {.object =
                        on_io && purpose == FIND_WAIT ? name_io_limit(SLOT_INTERRUPTS_OFF) : 0};
    if (site.object)
        site.flags = SITE_IO_LIMIT;
    else
        site.bits = find_site(SLOT_INTERRUPTS_OFF, purpose);
    if (site.flags == SITE_IN_FAULT) {
        site.object = name_faulted_file(inquiry, on_io ? FAULTS_IN_READ_AHEAD : 0);
        /* A limit or a signal may also stop a thread on its way back from an interrupt. */
        if (!site.object && !on_io)
            return 0;
    }
    inquiry->watch.site = site;
    if (inquiry->hash)
        send_object(now);
    return site.bits;
}

__noinline __u64 inquire_at_waking(__u32 timed_out, __u64 now)
{
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!inquiry)
        return 0;
    inquiry->hash = 0;
    RawSite site = inquiry->watch.site;
    site.object = name_ready_file(SLOT_INTERRUPTS_OFF, timed_out);
    if (inquiry->hash)
        send_object(now);
    return site.object ? site.bits : 0;
}

__noinline __u64 inquire_at_sample(__u64 now)
{
    Inquiry *inquiry = inquire_of_current();
    if (!inquiry)
        return 0;
    RawSite site = {.bits = find_site(SLOT_INTERRUPTS_OFF, FIND_KERNEL_WORK)};
    if (site.flags == SITE_IN_FAULT && !(site.object = name_faulted_file(inquiry, 1)))
        return 0;
    send_object(now);
    return site.bits;
}

static __always_inline void begin_watch(Thread *thread)
{
    thread->is_watching = thread->watch.count > 0;
    if (thread->is_watching && thread->last_ready.call != thread->watch.site.call)
        thread->last_waker = 0;
}

/* An event loop's wait needs no inquiry, since its registers tell all. 0 for any other. */
static __always_inline __u64 site_in_epoll(Thread *thread, struct task_struct *task,
                                           Inquiry *inquiry)
{
    if (!HAS_HELPER(task_pt_regs) || (task->flags & PF_MAKES_NO_CALLS))
        return 0;
    __u64 *registers = inquiry->registers, *arguments = inquiry->arguments;
    read_call_registers(registers, (void *)bpf_task_pt_regs(task));
    __u64 number = decode_call(registers, arguments);
    const volatile RawCall *call = &calls[at_most(number, RAW_MAX_CALLS - 1)];
    if (number >= RAW_MAX_CALLS || call->argument != ARGUMENT_EPOLL)
        return 0;
    watch_epoll(&thread->watch, arguments);
    thread->watch.site = (RawSite){.call = number, .flags = flags_of_call(call, arguments)};
    begin_watch(thread);
    return thread->watch.site.bits;
}

/* For the current thread, which is leaving its CPU in this state. */
static __always_inline __u64 site_at_switch(Thread *thread, struct task_struct *task,
                                            RawState state, __u64 now)
{
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!inquiry)
        return 0;
    bool may_be_loop = thread->watch.is_epoll && state == RAW_SLEEPING;
    __u64 site = may_be_loop ? site_in_epoll(thread, task, inquiry) : 0;
    if (!site) {
        inquiry->fault = thread->fault;
        inquiry->watch.count = inquiry->watch.is_epoll = 0;
        site = inquire_at_switch(state, thread->distance == BYSTANDER ? FIND_CALL : FIND_WAIT, now);
        thread->watch = inquiry->watch;
        begin_watch(thread);
    }
    if (thread->serves && thread->watch.is_epoll) {
        /* That of epoll_pwait2 is no number, and in the program's memory. */
        bool is_number = calls[at_most(thread->watch.site.call, RAW_MAX_CALLS - 1)].timeout_number;
        note_timeout(&thread->timer, is_number ? (__s32)inquiry->arguments[3] : -1, now);
    }
    return site;
}

/* For a thread that is being woken: its poll's site with the file that is ready, or 0. */
static __always_inline __u64 site_at_waking(const Cpu *cpu, Thread *thread,
                                            struct task_struct *task, const RawEvent *waking)
{
    /* On a CPU that is past its budget, a target's routine wait is taken to be for the same file as
     * the last that its waker ended. Another thread's goes without. */
    __s32 waker = waking->wake.origin <= ORIGIN_LOOPBACK ? waking->tid : 0;
    bool is_same = waker > 0 && waker == thread->last_waker;
    thread->is_watching = false;
    if ((is_same || thread->distance != TARGET) && is_routine(cpu, thread, waking->time))
        return is_same ? thread->last_ready.bits : 0;
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!inquiry)
        return 0;
    inquiry->task = (__u64)task;
    inquiry->watch = thread->watch;
    thread->last_waker = waker;
    thread->last_ready.bits = inquire_at_waking(waking->wake.origin == ORIGIN_TIMER, waking->time);
    return thread->last_ready.bits;
}

/* For the current thread, which a sample has found in the kernel. */
static __always_inline __u64 site_at_sample(UNUSED Cpu *cpu, const Thread *thread, __u64 now)
{
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!inquiry)
        return 0;
    inquiry->fault = thread->fault;
    return inquire_at_sample(now);
}

__noinline int report_cpu_limit(__u64 task, __s32 tid, __u64 now)
{
    Cpu *cpu = this_cpu();
    Inquiry *inquiry = inquiry_in(SLOT_INTERRUPTS_OFF);
    if (!cpu || !inquiry)
        return 0;
    inquiry->task = task;
    inquiry->hash = 0;
    __u32 cgroup = name_cpu_limit(SLOT_INTERRUPTS_OFF);
    send_object(now);
    RawEvent *event = &inquiry->record.event;
    begin_event(event, RAW_WAIT_SITE, tid, now);
    event->site = (RawSite){.object = cgroup, .flags = SITE_CPU_LIMIT};
    return emit(cpu, event, sizeof *event);
}

/* For a thread that is coming to its CPU: did it wait mostly for its cgroup's quota? */
static __always_inline void check_cpu_limit(UNUSED Cpu *cpu, const Thread *thread,
                                            struct task_struct *task, __u64 now)
{
    __s64 throttled = throttled_time(task) - thread->throttled_before;
    if (!settings.summary && throttled > 0 && thread->state != RAW_RUNNING &&
        thread->woken_at > control.started && 2 * (__u64)throttled > now - thread->woken_at)
        report_cpu_limit(as_number(task), thread->tid, now);
}

/* For a thread that a scan finds asleep. */
static __always_inline __u64 site_at_scan(struct seq_file *to, Thread *thread,
                                          struct task_struct *task)
{
    Inquiry *inquiry = begin_inquiry(SLOT_SCAN, task);
    if (!inquiry)
        return 0;
    RawSite site = {.bits = find_site(SLOT_SCAN, FIND_FROM_AFAR)};
    thread->watch = inquiry->watch;
    thread->watch.site = site;
    begin_watch(thread);
    __u64 size = finish_object(inquiry, control.started);
    if (size && bpf_seq_write(to, &inquiry->record, size) == 0)
        note_described(inquiry);
    return site.flags & SITE_IN_CALL ? site.bits : 0;
}
