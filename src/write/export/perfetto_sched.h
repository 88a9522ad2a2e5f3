/* The switches and wakings from which Perfetto builds its CPU and thread-state tracks. */
#pragma once

#include "analysis/study.h"
#include "analysis/task_facts.h"
#include "write/export/perfetto_packet.h"

void write_perfetto_sched(Packets *packets, const Study *study, const TaskFacts *facts);
