#include "symbols/address_space.h"

/* The kernel's default vm.max_map_count, which also counts what is not executable. */
enum { MAX_REGIONS = 65530 };
/* A JIT compiler may map and unmap without end, and no trace tells of the unmapping. Past this many
 * regions, anonymous neighbours are joined: all that is lost is the gaps between them. */
enum { MANY_REGIONS = 1024 };

struct AddressSpace {
    GArray *regions; /* ascending and disjoint */
    size_t users;
};

static AddressSpace *space_of(GArray *regions)
{
    AddressSpace *space = g_new(AddressSpace, 1);
    *space = (AddressSpace){regions, 1};
    return space;
}

AddressSpace *address_space_new(void)
{
    return space_of(g_array_new(false, false, sizeof(Region)));
}

AddressSpace *address_space_ref(AddressSpace *space)
{
    space->users++;
    return space;
}

void address_space_unref(AddressSpace *space)
{
    if (--space->users)
        return;
    g_array_unref(space->regions);
    g_free(space);
}

static guint first_ending_after(const GArray *regions, uint64_t address)
{
    guint low = 0;
    for (guint high = regions->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(regions, Region, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static GArray *regions_to_change(AddressSpace **space)
{
    if ((*space)->users > 1) {
        (*space)->users--;
        *space = space_of(g_array_copy((*space)->regions));
    }
    return (*space)->regions;
}

static Region join_anonymous_neighbours(const GArray *regions, Region region)
{
    guint next = first_ending_after(regions, region.start);
    const Region *all = (const Region *)regions->data;
    if (next > 0 && !all[next - 1].owner &&
        (next == regions->len || all[next].start >= region.start))
        region.start = all[next - 1].start;
    else if (next < regions->len && !all[next].owner)
        region = (Region){MIN(region.start, all[next].start), MAX(region.end, all[next].end)};
    return region;
}

bool address_space_map(AddressSpace **space, Region region)
{
    if (region.start == region.end)
        return true;
    if ((*space)->regions->len >= MAX_REGIONS)
        return false;
    GArray *regions = regions_to_change(space);
    if (!region.owner && regions->len >= MANY_REGIONS)
        region = join_anonymous_neighbours(regions, region);
    guint first = first_ending_after(regions, region.start);
    guint after = first;
    while (after < regions->len && g_array_index(regions, Region, after).start < region.end)
        after++;

    Region pieces[3];
    guint count = 0;
    if (first < after && g_array_index(regions, Region, first).start < region.start) {
        pieces[count] = g_array_index(regions, Region, first);
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (first < after && g_array_index(regions, Region, after - 1).end > region.end) {
        Region tail = g_array_index(regions, Region, after - 1);
        pieces[count++] =
            (Region){region.end, tail.end, tail.offset + (region.end - tail.start), tail.owner};
    }
    if (first < after)
        g_array_remove_range(regions, first, after - first);
    g_array_insert_vals(regions, first, pieces, count);
    return true;
}

const Region *address_space_find(const AddressSpace *space, uint64_t address)
{
    guint index = first_ending_after(space->regions, address);
    if (index == space->regions->len)
        return NULL;
    const Region *region = &g_array_index(space->regions, Region, index);
    return region->start <= address ? region : NULL;
}

const Region *address_space_find_before(const AddressSpace *space, uint64_t address)
{
    guint index = first_ending_after(space->regions, address);
    return index ? &g_array_index(space->regions, Region, index - 1) : NULL;
}

bool address_space_has_owner_in(const AddressSpace *space, Region range)
{
    const Region *regions = (const Region *)space->regions->data;
    for (guint i = first_ending_after(space->regions, range.start);
         i < space->regions->len && regions[i].start < range.end; i++) {
        if (regions[i].owner)
            return true;
    }
    return false;
}

const Region *address_space_regions(const AddressSpace *space, size_t *count)
{
    *count = space->regions->len;
    return (const Region *)space->regions->data;
}

void address_space_keep_only(AddressSpace **space, const GArray *mappings)
{
    GArray *regions = regions_to_change(space);
    const Mapping *present = (const Mapping *)mappings->data;
    guint kept = 0, next = 0;
    for (guint i = 0; i < regions->len; i++) {
        Region region = g_array_index(regions, Region, i);
        while (next < mappings->len && present[next].start + present[next].size <= region.start)
            next++;
        bool was_absent = region.absent;
        region.absent = next == mappings->len || present[next].start >= region.end;
        if (!region.absent || !was_absent)
            g_array_index(regions, Region, kept++) = region;
    }
    g_array_set_size(regions, kept);
}
