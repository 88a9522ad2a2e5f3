#include "record/step_teacher.h"

#include "record/bpf/step_table.h"

#include <glib.h>
#include <sys/mman.h>

G_STATIC_ASSERT((int)RAW_STEP_OUTERMOST == STEP_OUTERMOST &&
                (int)RAW_STEP_FROM_SP == STEP_FROM_SP && (int)RAW_STEP_FROM_FP == STEP_FROM_FP);

#define TABLE_SIZE (STEP_BUCKETS * sizeof(RawStepBucket))

struct StepTeacher {
    RawStepBucket *buckets;
    bool is_empty;
};

StepTeacher *step_teacher_new(int map)
{
    void *buckets = mmap(NULL, TABLE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (buckets == MAP_FAILED)
        return NULL;
    StepTeacher *teacher = g_new(StepTeacher, 1);
    *teacher = (StepTeacher){buckets, true};
    return teacher;
}

void step_teacher_free(StepTeacher *teacher)
{
    munmap(teacher->buckets, TABLE_SIZE);
    g_free(teacher);
}

/* The oldest entry gives way, so those of processes that have ended need no removing. */
static void add_step(RawStepBucket *bucket, uint64_t key, RawStep step)
{
    for (int i = 0; i < STEPS_PER_BUCKET; i++) {
        if ((bucket->entries[i].check ^ bucket->entries[i].step) == key)
            return;
    }
    for (int i = STEPS_PER_BUCKET - 1; i > 0; i--)
        bucket->entries[i] = bucket->entries[i - 1];
    bucket->entries[0].check = key ^ step.bits;
    bucket->entries[0].step = step.bits;
}

void step_teacher_teach(StepTeacher *teacher, uint64_t address_space, const UserStack *stack)
{
    for (uint32_t i = 0; i < stack->count; i++) {
        const SimpleStep *simple = &stack->frames[i].step;
        RawStep step = {
            {simple->kind, (uint32_t)simple->cfa_offset, simple->pc_offset, simple->fp_offset}};
        /* A return address that is still in a register is there only in the innermost frame. */
        bool is_general = simple->pc_offset || i == 0 || simple->kind == STEP_OUTERMOST;
        if (simple->kind == STEP_UNKNOWN || !is_general || step.cfa_offset != simple->cfa_offset)
            continue;
        uint64_t key = step_key(address_space, stack->frames[i].pc - (i > 0));
        add_step(&teacher->buckets[step_bucket(key)], key, step);
        teacher->is_empty = false;
    }
}

void step_teacher_forget_all(StepTeacher *teacher)
{
    if (!teacher->is_empty)
        memset(teacher->buckets, 0, TABLE_SIZE);
    teacher->is_empty = true;
}
