/* Tells a cgroup's limit from a busy CPU or a slow disk. */
#pragma once

#include "record/bpf/objects.bpf.h"

enum { MAX_LIMITED_ANCESTORS = 6, MAX_DISKS_SEARCHED = 8 };
#define NO_QUOTA (~0ULL)
#define UNKNOWN_THROTTLED_TIME (~0ULL >> 1)

static __always_inline bool has_cpu_quotas(void)
{
    return bpf_core_field_exists(struct cfs_bandwidth, throttled_time);
}

/* How long the task's cgroup and its ancestors have been throttled in all. The kernel adds to this
 * when it lifts a throttle, so it has grown by the time that a throttled task runs again. The loads
 * are direct, so `task` must be an argument of a tp_btf program. */
static __always_inline __u64 throttled_time(struct task_struct *task)
{
    __u64 total = 0;
    if (!has_cpu_quotas())
        return 0;
    struct task_group *group = more_of(task)->sched_task_group;
    for (int i = 0; i < MAX_LIMITED_ANCESTORS && group; i++, group = group->parent)
        total += group->cfs_bandwidth.throttled_time;
    return total;
}

/* Of the task's cgroup and its ancestors, the one whose quota has bitten most. */
__noinline __u32 name_cpu_limit(__u32 slot)
{
    const Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry || !has_cpu_quotas())
        return 0;
    struct task_struct *task = (void *)inquiry->task;
    struct task_group *group = BPF_CORE_READ(more_of(task), sched_task_group);
    struct task_group *tightest = group;
    __u64 longest = 0;
#pragma nounroll
    for (int i = 0; i < MAX_LIMITED_ANCESTORS && group; i++) {
        __u64 time = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
        if (time > longest && BPF_CORE_READ(group, cfs_bandwidth.quota) != NO_QUOTA) {
            longest = time;
            tightest = group;
        }
        group = BPF_CORE_READ(group, parent);
    }
    return name_cgroup(slot, (__u64)ADDRESS_OF(tightest->css));
}

/* Of a cgroup's part on one disk, and its ancestors', the cgroup whose io.max is holding requests
 * back; else 0. Throttling is the first policy to register, which is checked. */
__noinline __u64 find_io_throttle(__u64 address)
{
    struct blkcg_gq *on_disk = (void *)address;
    if (!bpf_core_type_exists(struct throtl_grp))
        return 0;
#pragma nounroll
    for (int i = 0; i < MAX_LIMITED_ANCESTORS && on_disk; i++) {
        struct throtl_grp *throttle = BPF_CORE_READ(on_disk, pd[0]);
        if (!throttle || BPF_CORE_READ(throttle, td, queue) != BPF_CORE_READ(on_disk, q))
            return 0;
        if (!list_is_empty(ADDRESS_OF(throttle->service_queue.queued[0])) ||
            !list_is_empty(ADDRESS_OF(throttle->service_queue.queued[1])))
            return (__u64)BPF_CORE_READ(on_disk, blkcg);
        on_disk = BPF_CORE_READ(on_disk, parent);
    }
    return 0;
}

/* 0 unless the task's cgroup is being throttled on some disk. */
__noinline __u32 name_io_limit(__u32 slot)
{
    const Inquiry *inquiry = inquiry_in(slot);
    if (!inquiry || !bpf_core_type_exists(struct throtl_grp))
        return 0;
    struct task_struct *task = (void *)inquiry->task;
    struct css_set___sites *set = (void *)BPF_CORE_READ(task, cgroups);
    __u64 subsystem = bpf_core_enum_value(enum cgroup_subsys_id, io_cgrp_id);
    struct blkcg *cgroup = pointer_at(ADDRESS_OF(set->subsys) + subsystem * WORD);
    struct hlist_node *link = BPF_CORE_READ(cgroup, blkg_list.first);
#pragma nounroll
    for (int i = 0; i < MAX_DISKS_SEARCHED && link; i++, link = BPF_CORE_READ(link, next)) {
        __u64 throttled = find_io_throttle((__u64)CONTAINER_OF(link, struct blkcg_gq, blkcg_node));
        if (throttled)
            return name_cgroup(slot, throttled);
    }
    return 0;
}
