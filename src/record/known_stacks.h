/* A summary's totals name their stacks by hash, and the kernel sends each stack only once. */
#pragma once

#include "event/trace.h"

typedef struct KnownStacks KnownStacks;

KnownStacks *known_stacks_new(void);
void known_stacks_free(KnownStacks *known);

void known_stacks_add(KnownStacks *known, uint64_t hash, StackId stack, int64_t time);
void known_stacks_remove(KnownStacks *known, uint64_t hash);
/* 0 if it is not known. */
StackId known_stacks_find(const KnownStacks *known, uint64_t hash);
size_t known_stacks_count(const KnownStacks *known);

typedef struct {
    bool (*test)(const void *data, uint64_t hash);
    const void *data;
} HashFilter;

/* Has the next move keep this one, whatever its age. */
void known_stacks_pin(KnownStacks *known, uint64_t hash);
/* Copies into `to` the stacks that are pinned, newer than `since` or `wanted`. Forgets the rest. */
void known_stacks_move(KnownStacks *known, StackTable *to, const StackTable *from, int64_t since,
                       HashFilter wanted);

/* The same stack in another table, with its names in the current transient pool. */
StackId stack_carry_over(StackTable *to, const StackTable *from, StackId stack);
