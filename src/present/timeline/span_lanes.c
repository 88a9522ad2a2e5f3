#include "present/timeline/span_lanes.h"

GPtrArray *span_lanes_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
}

int span_lanes_add(GPtrArray *lanes, Item item, uint32_t first)
{
    for (uint32_t index = first; index < MAX_SPAN_LANES; index++) {
        while (lanes->len <= index)
            g_ptr_array_add(lanes, g_array_new(false, false, sizeof(Item)));
        GArray *lane = lanes->pdata[index];
        if (!lane->len || g_array_index(lane, Item, lane->len - 1).end <= item.start) {
            g_array_append_val(lane, item);
            return (int)index;
        }
    }
    return -1;
}
