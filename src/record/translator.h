/* Turns raw records, in order of time, into events with names and stacks. */
#pragma once

#include "record/host.h"
#include "record/known_stacks.h"
#include "record/probes.h"
#include "record/reorder_buffer.h"
#include "record/resolver.h"

typedef struct Translator Translator;

/* `sample_period` is in nanoseconds. */
Translator *translator_new(Trace *trace, Host *host, Resolver *resolver, ReorderBuffer *out,
                           int64_t sample_period);
void translator_free(Translator *translator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Translator, translator_free)

void translate(Translator *translator, const RawEvent *raw);
/* What probes_scan() gave, with user stacks added. `time` is the recording's start for SCAN_START
 * and its end for SCAN_OPEN. */
void translate_scan(Translator *translator, RawScan scan, const GByteArray *records, int64_t time);
void translate_total(Translator *translator, const Total *total, int64_t time);
/* `tid` is the command, which waits to be let go. Call it before the first scan. */
void translator_hold(Translator *translator, int32_t tid);

/* The trace's tables and the transient pool have been replaced. `kernel_knows` tells the stacks of
 * a summary that will not be sent again. */
void translator_renew(Translator *translator, const StackTable *old, int64_t now,
                      HashFilter kernel_knows);
size_t translator_known_stacks(const Translator *translator);
/* Forgets threads whose exits were lost. */
void translator_drop_departed(Translator *translator);

/* Whether a wait from before `time` is still without its stack. It says so once for each. */
bool translator_has_overdue_stacks(Translator *translator, int64_t time);
