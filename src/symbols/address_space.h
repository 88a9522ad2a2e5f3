/* What is mapped where. A forked process shares its parent's until either changes it. */
#pragma once

#include "symbols/symbols.h"

typedef struct {
    uint64_t start, end;
    uint64_t offset; /* in the file, of `start` */
    void *owner;
    bool absent; /* at the last address_space_keep_only() */
} Region;

typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_new(void);
AddressSpace *address_space_ref(AddressSpace *space);
void address_space_unref(AddressSpace *space);

/* Replaces what was there. False, with nothing changed, past the limit on regions. */
bool address_space_map(AddressSpace **space, Region region);
/* Valid until the next change; NULL if nothing is mapped there. */
const Region *address_space_find(const AddressSpace *space, uint64_t address);
/* The last region that ends at or before `address`, or NULL. */
const Region *address_space_find_before(const AddressSpace *space, uint64_t address);
/* Whether a region with an owner overlaps `range`. */
bool address_space_has_owner_in(const AddressSpace *space, Region range);
/* Ascending; valid until the next change. */
const Region *address_space_regions(const AddressSpace *space, size_t *count);
/* Drops the regions that overlap none of `mappings` (Mapping, ascending) for the second time. After
 * only the first, stacks from before the unmapping may still be on their way. */
void address_space_keep_only(AddressSpace **space, const GArray *mappings);

static inline Region region_of(const Mapping *mapping, void *owner)
{
    uint64_t size = MIN(mapping->size, UINT64_MAX - mapping->start);
    return (Region){mapping->start, mapping->start + size, mapping->offset, owner};
}
