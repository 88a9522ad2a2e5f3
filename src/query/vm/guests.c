#include "query/vm/guests.h"

static void guest_cpu_free(void *data)
{
    GuestCpu *cpu = data;
    if (!cpu)
        return;
    g_array_unref(cpu->halts);
    g_array_unref(cpu->waits);
    g_free(cpu);
}

Guests *guests_new(const Model *model, const History *history, KvmLog *log, VmFinder *finder)
{
    Guests *guests = g_new(Guests, 1);
    *guests = (Guests){model, history, log, g_ptr_array_new_with_free_func(guest_cpu_free)};
    if (!vm_finder_vms(finder)->len)
        return guests;
    for (ThreadId id = 0; id < model_thread_count(model); id++) {
        GuestCpu cpu = {id, vm_finder_vm_of(finder, id)};
        if (cpu.vm) {
            cpu.halts = find_halts(history, log, id);
            cpu.halts_are_known = kvm_log_halts(log, id) != NULL;
            cpu.requests = g_array_new(false, false, sizeof(Request));
        }
        g_ptr_array_add(guests->cpus, cpu.vm ? g_memdup2(&cpu, sizeof cpu) : NULL);
    }
    find_requests(guests);
    for (ThreadId id = 0; id < guests->cpus->len; id++) {
        GuestCpu *cpu = guest_cpu(guests, id);
        if (cpu) {
            find_waits(history, cpu);
            g_clear_pointer(&cpu->requests, g_array_unref);
        }
    }
    return guests;
}

void guests_free(Guests *guests)
{
    g_ptr_array_unref(guests->cpus);
    g_free(guests);
}

static int ascending(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t percentile_of(GArray *values, unsigned percent)
{
    g_array_sort(values, ascending);
    return values->len ? g_array_index(values, int64_t, (uint64_t)values->len * percent / 100) : 0;
}
