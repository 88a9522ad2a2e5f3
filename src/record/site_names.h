/* Turns the BPF programs' sites into the trace's. It keeps one object for each of their slots, so
 * its memory is bounded. */
#pragma once

#include "record/resolver.h"

typedef struct SiteNames SiteNames;

SiteNames *site_names_new(Trace *trace, Resolver *resolver);
void site_names_free(SiteNames *names);
/* Call it when trace->resources has been replaced. */
void site_names_forget_ids(SiteNames *names);

void site_names_describe(SiteNames *names, const RawObject *object);
/* An object whose description was lost is left out. */
WaitSiteId site_names_find(SiteNames *names, RawSite raw);
