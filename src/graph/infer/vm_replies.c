/* A network device is done with a packet as soon as it has sent it. What the guest then waits for
 * is the reply, which wakes the device's thread again, from the network or from a process of this
 * host.
 *
 * An idle server looks the same: it sends an answer and halts until the next request arrives. But a
 * reply follows from what was sent. Either the trace shows the peer that made it, or it comes after
 * a steady delay, which is no less steady than the arrivals are by themselves. */
#include "graph/infer/vm_rules.h"

#include "graph/vm/vcpu_name.h"

/* Delays are steady if their middle half lies within this fraction of their median. */
enum { STEADY_RATIO = 2 };

typedef struct {
    Kick sent;
    Burst *sending; /* NULL if the thread was still up from the arrival before */
    Burst *arrival;
    bool completed; /* the device signalled the guest before the arrival, too */
} Exchange;

/* Pairs each arrival with the last packet that the guest sent before it. */
static GArray *list_exchanges(const ThreadBursts *thread)
{
    GArray *exchanges = g_array_new(false, false, sizeof(Exchange));
    const Exchange none = {{NO_THREAD}};
    Exchange open = none;
    for (guint i = 0; i < thread->bursts->len; i++) {
        Burst *burst = &g_array_index(thread->bursts, Burst, i);
        if (burst->after_gap)
            open = none;
        if (burst->trigger == TRIGGER_KICK) {
            open = (Exchange){burst->kick, burst, NULL, open.completed || burst->delivery_count};
        } else if (burst->delivery_count && open.sent.vcpu != NO_THREAD) {
            bool arrives = burst->from_network || (burst->from_peer && !burst->guessed);
            open.arrival = burst;
            g_array_append_vals(exchanges, &open, arrives);
            /* A kick does not wake a thread that is up, and shows only by its completion. */
            Kick next = {open.sent.vcpu, burst->deliveries[burst->delivery_count - 1].time};
            open =
                arrives && burst->delivery_count > 1 ? (Exchange){next, .completed = true} : none;
        }
    }
    return exchanges;
}

static int64_t spread_of(GArray *values)
{
    return percentile_of(values, 75) - percentile_of(values, 25);
}

static bool is_from_woken_peer(const Exchange *exchange)
{
    return exchange->arrival->from_peer && exchange->arrival->trigger != TRIGGER_INPUT;
}

static bool follow_from_sends(const GArray *exchanges)
{
    g_autoptr(GArray) delays = g_array_new(false, false, sizeof(int64_t));
    g_autoptr(GArray) periods = g_array_new(false, false, sizeof(int64_t));
    guint by_woken_peer = 0;
    for (guint i = 0; i < exchanges->len; i++) {
        const Exchange *exchange = &g_array_index(exchanges, Exchange, i);
        int64_t delay = exchange->arrival->start - exchange->sent.time;
        int64_t period = i ? exchange->arrival->start - exchange[-1].arrival->start : 0;
        g_array_append_val(delays, delay);
        g_array_append_vals(periods, &period, i > 0);
        by_woken_peer += is_from_woken_peer(exchange);
    }
    int64_t spread = spread_of(delays);
    return 2 * by_woken_peer > exchanges->len ||
           (exchanges->len >= FEW_EVENTS && spread <= percentile_of(delays, 50) / STEADY_RATIO &&
            spread / 2 <= spread_of(periods));
}

void infer_network_replies(const VmWaits *waits, ThreadBursts *thread)
{
    g_autoptr(GArray) exchanges = list_exchanges(thread);
    guint sent = 0, completed = 0, by_network = 0, by_woken_peer = 0;
    for (guint i = 0; i < exchanges->len; i++) {
        const Exchange *exchange = &g_array_index(exchanges, Exchange, i);
        sent += exchange->sending != NULL;
        completed += exchange->sending && exchange->completed;
        by_network += exchange->arrival->from_network;
        by_woken_peer += is_from_woken_peer(exchange);
    }
    /* A disk over the network completes nothing until its server has answered. And a line or two
     * from a process of this host may be somebody at a console. */
    bool is_network = is_network_name(thread->thread->name);
    bool may_be_console = !is_network && !by_network && exchanges->len < MANY_EVENTS;
    if ((2 * completed <= sent && !is_network) || (may_be_console && !by_woken_peer))
        return;
    VmRequestKind kind =
        !may_be_console && follow_from_sends(exchanges) ? REQUEST_NETWORK : REQUEST_MAYBE_NETWORK;
    for (guint i = 0; i < exchanges->len; i++) {
        const Exchange *exchange = &g_array_index(exchanges, Exchange, i);
        Burst *arrival = exchange->arrival;
        add_vm_request(vcpu_waits(waits, exchange->sent.vcpu),
                       (VmRequest){exchange->sent.time, arrival->start, arrival->deliveries->time,
                                   thread->thread->id, kind, true, true});
        arrival->trigger = TRIGGER_PACKET;
        if (exchange->sending)
            exchange->sending->trigger = TRIGGER_PACKET;
    }
}
