/* The path of causes as tracks: at each moment, the cause and the thread that it held up. */
#pragma once

#include "present/timeline/track.h"
#include "query/blame.h"

/* What a key of the tracks stands for. It is compared as bytes. */
typedef struct {
    uint32_t cause; /* BlamedCause.id */
    ThreadId thread;
    StepSite site;
} PathKey;

typedef struct CausePath CausePath;

/* `blame` keeps its steps until both tracks are made. */
CausePath *cause_path_new(const Blame *blame);
void cause_path_free(CausePath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CausePath, cause_path_free)

/* The steps that have their time to themselves. The path outlives the track. */
Track *cause_path_track(CausePath *path);
/* A box for each moment that several vCPUs share; NULL if there is none. */
Track *cause_path_shared_track(CausePath *path);
PathKey cause_path_key(const CausePath *path, uint32_t key);
