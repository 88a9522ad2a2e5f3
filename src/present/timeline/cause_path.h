/* The path of causes as a track: at each moment, the cause and the thread that it held up. */
#pragma once

#include "present/timeline/track.h"
#include "query/blame.h"

/* What a key of the track stands for. */
typedef struct {
    uint32_t cause; /* BlamedCause.id */
    ThreadId thread;
} PathKey;

typedef struct CausePath CausePath;

/* `blame` has its steps, and outlives it. */
CausePath *cause_path_new(const Blame *blame);
void cause_path_free(CausePath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CausePath, cause_path_free)

/* The path outlives the track. */
Track *cause_path_track(CausePath *path);
PathKey cause_path_key(const CausePath *path, uint32_t key);
