/* The switches and wakings from which Perfetto builds its CPU and thread-state tracks. */
#pragma once

#include "export/perfetto_packet.h"
#include "query/session.h"
#include "query/task_facts.h"

void write_perfetto_sched(Packets *packets, const Session *session, const TaskFacts *facts);
