/* The loader's side of the table of steps by which the BPF programs walk user stacks. */
#pragma once

#include "symbols/user_stack.h"

typedef struct StepTeacher StepTeacher;

/* `map` is the table's descriptor. NULL if it cannot be mapped, and then all stacks are copied. */
StepTeacher *step_teacher_new(int map);
void step_teacher_free(StepTeacher *teacher);

/* Teaches the steps from the frames that have one. */
void step_teacher_teach(StepTeacher *teacher, uint64_t address_space, const UserStack *stack);
/* For when code has been replaced. What is still needed is soon taught again. */
void step_teacher_forget_all(StepTeacher *teacher);
