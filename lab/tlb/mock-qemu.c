/* A stand-in with the names and the call graph of QEMU's TLB code, for the builds and the orders of
 * events that a packaged QEMU cannot give. One thread obeys lines of "ACTION VCPU COUNT" on
 * standard input, and answers each with "done" on standard error.
 *
 * -DINLINE_PAGE_WORKER leaves no function for the page worker. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In QEMU these lie in other files than their callers. */
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#ifdef INLINE_PAGE_WORKER
#define PAGE_WORKER inline __attribute__((always_inline))
#else
#define PAGE_WORKER APART
#endif

enum { MODES = 4, ALL_MODES = (1 << MODES) - 1 };

typedef struct Vcpu Vcpu;
typedef void (*Callback)(Vcpu *cpu, uint64_t data);

typedef struct Item {
    struct Item *next;
    Callback callback;
    uint64_t data;
} Item;

struct Vcpu {
    Vcpu *next;
    Item *first, *last;
    volatile uint64_t entries[MODES];
    int cpu_index;
};

static Vcpu *vcpus;
static volatile int modes = MODES;
const char *const banner = "QEMU emulator version 0 (a stand-in)";

APART Vcpu *qemu_get_cpu(int index)
{
    Vcpu *cpu = vcpus;
    while (cpu && cpu->cpu_index != index)
        cpu = cpu->next;
    return cpu;
}

static void enqueue(Vcpu *cpu, Callback callback, uint64_t data)
{
    Item *item = malloc(sizeof *item);
    *item = (Item){NULL, callback, data};
    *(cpu->first ? &cpu->last->next : &cpu->first) = item;
    cpu->last = item;
}

APART void async_run_on_cpu(Vcpu *cpu, Callback callback, uint64_t data)
{
    enqueue(cpu, callback, data);
}

APART void async_safe_run_on_cpu(Vcpu *cpu, Callback callback, uint64_t data)
{
    enqueue(cpu, callback, data);
}

APART void process_queued_cpu_work(Vcpu *cpu)
{
    for (Item *item; (item = cpu->first); free(item)) {
        cpu->first = item->next;
        item->callback(cpu, item->data);
    }
}

static APART void drop_entry(Vcpu *cpu, int mode, uint64_t address)
{
    cpu->entries[mode] = address;
}

static APART void tlb_flush_by_mmuidx_async_work(Vcpu *cpu, uint64_t mask)
{
    for (int mode = 0; mode < modes; mode++)
        drop_entry(cpu, mode, mask);
}

static PAGE_WORKER void tlb_flush_page_by_mmuidx_async_0(Vcpu *cpu, uint64_t address)
{
    for (int mode = 0; mode < modes; mode++)
        drop_entry(cpu, mode, address);
}

static APART void tlb_flush_range_by_mmuidx_async_0(Vcpu *cpu, uint64_t address)
{
    for (int mode = 0; mode < modes; mode++)
        drop_entry(cpu, mode, address + 1);
}

static void page_callback(Vcpu *cpu, uint64_t data)
{
    tlb_flush_page_by_mmuidx_async_0(cpu, data << 1);
}

static void range_callback(Vcpu *cpu, uint64_t data)
{
    tlb_flush_range_by_mmuidx_async_0(cpu, data);
    cpu->entries[0] = 0; /* so that this is no tail call */
}

APART void tlb_flush_by_mmuidx(Vcpu *cpu, uint64_t mask)
{
    tlb_flush_by_mmuidx_async_work(cpu, mask);
}

APART void tlb_flush(Vcpu *cpu)
{
    tlb_flush_by_mmuidx(cpu, ALL_MODES);
}

APART void tlb_flush_page_by_mmuidx(Vcpu *cpu, uint64_t address)
{
    tlb_flush_page_by_mmuidx_async_0(cpu, address);
}

APART void tlb_flush_range_by_mmuidx(Vcpu *cpu, uint64_t address)
{
    tlb_flush_range_by_mmuidx_async_0(cpu, address);
}

static void queue_for_others(Vcpu *origin, Callback callback, uint64_t data)
{
    for (Vcpu *cpu = vcpus; cpu; cpu = cpu->next) {
        if (cpu != origin)
            async_run_on_cpu(cpu, callback, data);
    }
}

#define BROADCASTER(name, callback)                                                                \
    APART void name(Vcpu *origin, uint64_t data)                                                   \
    {                                                                                              \
        queue_for_others(origin, callback, data);                                                  \
        async_safe_run_on_cpu(origin, callback, data);                                             \
    }

BROADCASTER(tlb_flush_by_mmuidx_all_cpus_synced, tlb_flush_by_mmuidx_async_work)
BROADCASTER(tlb_flush_page_by_mmuidx_all_cpus_synced, page_callback)
BROADCASTER(tlb_flush_range_by_mmuidx_all_cpus_synced, range_callback)

static void tcg_commit_cpu(Vcpu *cpu, uint64_t data)
{
    (void)data;
    tlb_flush(cpu);
}

static void unrelated_work(Vcpu *cpu, uint64_t data)
{
    cpu->entries[0] = data;
}

APART void cpu_reset(Vcpu *cpu)
{
    tlb_flush(cpu);
}

APART void vm_start(void)
{
    modes = MODES;
}

static void act(const char *action, Vcpu *cpu)
{
    if (strcmp(action, "start") == 0) {
        vm_start();
    } else if (strcmp(action, "reset") == 0) {
        cpu_reset(cpu);
    } else if (strcmp(action, "self") == 0) { /* one of each shape, as is a broadcast */
        tlb_flush(cpu);
        tlb_flush_page_by_mmuidx(cpu, 0);
        tlb_flush_range_by_mmuidx(cpu, 0);
    } else if (strcmp(action, "broadcast") == 0) {
        tlb_flush_by_mmuidx_all_cpus_synced(cpu, ALL_MODES);
        tlb_flush_page_by_mmuidx_all_cpus_synced(cpu, 0);
        tlb_flush_range_by_mmuidx_all_cpus_synced(cpu, 0);
    } else if (strcmp(action, "async") == 0) {
        async_run_on_cpu(cpu, tcg_commit_cpu, 0);
    } else if (strcmp(action, "unrelated") == 0) {
        async_run_on_cpu(cpu, unrelated_work, 0);
    } else if (strcmp(action, "drain") == 0) {
        process_queued_cpu_work(cpu);
    } else {
        exit(cpu->cpu_index);
    }
}

int main(int argc, char **argv)
{
    for (int index = argc > 1 ? atoi(argv[1]) : 1; index--;) {
        Vcpu *cpu = malloc(sizeof *cpu);
        *cpu = (Vcpu){.next = vcpus, .cpu_index = index};
        vcpus = cpu;
    }
    puts(banner);
    fflush(stdout);
    char action[16];
    for (int index, count; scanf("%15s %d %d", action, &index, &count) == 3;) {
        while (count--)
            act(action, qemu_get_cpu(index));
        fputs("done\n", stderr);
    }
    return 0;
}
