/* The path of causes as a track: at each moment, the cause and the thread that it held up. */
#pragma once

#include "present/timeline/track.h"
#include "query/diagnosis.h"

/* What a key of the track stands for. */
typedef struct {
    uint32_t cause; /* Cause.id */
    ThreadId thread;
} PathKey;

typedef struct CausePath CausePath;

CausePath *cause_path_new(void);
void cause_path_free(CausePath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CausePath, cause_path_free)

PathVisitor cause_path_visitor(CausePath *path);
/* Once every step has been visited. The path outlives the track. */
Track *cause_path_track(CausePath *path);
PathKey cause_path_key(const CausePath *path, uint32_t key);
