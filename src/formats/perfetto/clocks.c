#include "formats/perfetto/clocks.h"

#include "formats/perfetto/schema.h"

/* All arithmetic here is unsigned and may wrap; the result is checked. */
typedef struct {
    uint64_t ns, offset;
} Reading;

typedef struct {
    GArray *readings; /* by `ns` */
    uint64_t unit;
    bool incremental;
    uint64_t last_ns;
} Clock;

struct Clocks {
    GHashTable *by_key;
};

static void clock_free(void *clock)
{
    g_array_unref(((Clock *)clock)->readings);
    g_free(clock);
}

Clocks *clocks_new(void)
{
    Clocks *clocks = g_new(Clocks, 1);
    clocks->by_key = g_hash_table_new_full(NULL, NULL, NULL, clock_free);
    return clocks;
}

void clocks_free(Clocks *clocks)
{
    g_hash_table_unref(clocks->by_key);
    g_free(clocks);
}

static bool is_sequences_own(uint32_t id)
{
    return id >= FIRST_OWN_CLOCK && id <= LAST_OWN_CLOCK;
}

static void *key_of(uint32_t sequence, uint32_t id)
{
    return GSIZE_TO_POINTER(is_sequences_own(id) ? (uint64_t)sequence << 32 | id : id);
}

static uint64_t offset_at(const Clock *clock, uint64_t ns)
{
    const Reading *readings = (const Reading *)clock->readings->data;
    guint low = 0;
    for (guint high = clock->readings->len; high - low > 1;) {
        guint middle = low + (high - low) / 2;
        *(readings[middle].ns <= ns ? &low : &high) = middle;
    }
    return readings[low].offset;
}

static uint64_t unit_of(Cursor reading)
{
    return MAX(wire_number(reading, CLOCK_UNIT), 1);
}

static uint64_t ns_of(Cursor reading)
{
    return wire_number(reading, CLOCK_TIMESTAMP) * unit_of(reading);
}

/* Chrome's snapshots may lack the boot clock. Then a clock that is already known stands in for it,
 * or else one of the system's is taken as equal to it. */
static uint64_t boot_time_of(const Clocks *clocks, Cursor snapshot)
{
    uint64_t time = 0;
    bool known = false;
    for (WireField field; wire_find(&snapshot, SNAPSHOT_CLOCK, &field);) {
        uint32_t id = wire_number(field.bytes, CLOCK_ID);
        uint64_t ns = ns_of(field.bytes);
        if (id == BOOT_CLOCK)
            return ns;
        if (is_sequences_own(id) || id == WALL_CLOCK || known)
            continue;
        const Clock *clock = g_hash_table_lookup(clocks->by_key, key_of(0, id));
        known = clock != NULL;
        time = ns + (clock ? offset_at(clock, ns) : 0);
    }
    return time;
}

void clocks_take_snapshot(Clocks *clocks, uint32_t sequence, Cursor snapshot)
{
    uint64_t boot_time = boot_time_of(clocks, snapshot);
    for (WireField field; wire_find(&snapshot, SNAPSHOT_CLOCK, &field);) {
        void *key = key_of(sequence, wire_number(field.bytes, CLOCK_ID));
        Clock *clock = g_hash_table_lookup(clocks->by_key, key);
        if (!clock) {
            clock = g_new0(Clock, 1);
            clock->readings = g_array_new(false, false, sizeof(Reading));
            g_hash_table_insert(clocks->by_key, key, clock);
        }
        GArray *readings = clock->readings;
        clock->unit = unit_of(field.bytes);
        clock->incremental = wire_number(field.bytes, CLOCK_IS_INCREMENTAL);
        clock->last_ns = ns_of(field.bytes);
        if (readings->len &&
            g_array_index(readings, Reading, readings->len - 1).ns > clock->last_ns)
            g_array_set_size(readings, 0); /* it was set back */
        g_array_append_val(readings, ((Reading){clock->last_ns, boot_time - clock->last_ns}));
    }
}

int64_t clocks_convert(Clocks *clocks, uint32_t sequence, uint32_t id, uint64_t time)
{
    Clock *clock =
        id == BOOT_CLOCK ? NULL : g_hash_table_lookup(clocks->by_key, key_of(sequence, id));
    if (!clock)
        return is_sequences_own(id) ? NO_TIME : time_if_in_range(time);
    uint64_t ns = time * clock->unit;
    if (clock->incremental)
        ns = clock->last_ns += ns;
    return time_if_in_range(ns + offset_at(clock, ns));
}

bool clocks_offset(const Clocks *clocks, uint32_t id, int64_t *offset)
{
    const Clock *clock = g_hash_table_lookup(clocks->by_key, key_of(0, id));
    if (clock)
        *offset = (int64_t)offset_at(clock, 0);
    return clock != NULL;
}
