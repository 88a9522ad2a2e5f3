/* Which event comes next cannot be predicted, and a wrong guess costs the CPU as much as a line. So
 * a run of lines is first sorted into queues by kind, with no branch on it, and then each queue's
 * payloads are decoded together. */
#include "formats/ftrace/prefix_cache.h"

#include "base/units.h"

enum {
    MIN_STEM_LENGTH = 24,
    NARROW_STEM_WIDTH = 48,
    MAX_RUN = 128,
    MICRO_DECIMALS = 6,
    NANO_DECIMALS = 9
};
enum { QUEUE_NO_PAYLOAD, QUEUE_SWITCH, QUEUE_WAKING, QUEUE_WAKEUP, QUEUE_REST, QUEUE_COUNT };

typedef struct {
    const Stem *stem;
    int64_t time;
    EventType *type;
    Text payload;
    Event *event;
} Job;

typedef struct {
    Job jobs[MAX_RUN];
    size_t count;
    uint8_t queues[QUEUE_COUNT][MAX_RUN]; /* indexes of jobs */
    uint8_t queued[QUEUE_COUNT];
} Run;

/* The pid, the CPU and the flags each fall in one of these words. */
HOT size_t stem_slot(const char *line, size_t length)
{
    const char *end = line + length;
    uint64_t hash = word_at(end - 24) * 0xff51afd7ed558ccdU +
                    word_at(end - 16) * 0x9e3779b97f4a7c15U +
                    word_at(line + 16) * 0xc4ceb9fe1a85ec53U;
    return hash >> (64 - STEM_BITS);
}

void prefix_cache_learn(PrefixCache *cache, Text line, const Prefix *prefix, const char *instance)
{
    size_t length = prefix->fraction ? (size_t)(prefix->fraction - line.at) : 0;
    cache->instance = instance;
    if (length < MIN_STEM_LENGTH || length > STEM_WIDTH)
        return;
    size_t decimals = (size_t)(prefix->rest.at - 1 - prefix->fraction);
    if (decimals != MICRO_DECIMALS && decimals != NANO_DECIMALS)
        return;
    Stem *stem = &cache->stems[stem_slot(line.at, length)];
    *stem = (Stem){
        .second = prefix->time - prefix->time % SECOND,
        .instance = instance,
        .tid = prefix->tid,
        .tgid = prefix->tgid,
        .cpu = prefix->cpu,
        .length = length,
        .context = prefix->context,
    };
    memcpy(stem->text, line.at, STEM_WIDTH);
    cache->stem_length = length;
    cache->decimals = decimals;
}

/* The line is longer than a stem. NULL if its own is not known. */
HOT const Stem *find_stem(const PrefixCache *cache, size_t length, const char *line)
{
    const Stem *stem = &cache->stems[stem_slot(line, length)];
    bool same = length <= NARROW_STEM_WIDTH
                    ? same_start(stem->text, line, length, NARROW_STEM_WIDTH)
                    : same_start(stem->text, line, length, STEM_WIDTH);
    return same && stem->length == length && stem->instance == cache->instance ? stem : NULL;
}

/* Nanoseconds; negative unless there are that many digits. */
HOT int64_t read_fraction(const char *at, size_t decimals)
{
    uint64_t digits = word_at(at) ^ EACH_BYTE('0');
    if (decimals == MICRO_DECIMALS) {
        digits <<= 8 * (8 - MICRO_DECIMALS);
        return bytes_from(digits, 10) ? -1 : (int64_t)digits_value(digits) * MICROSECOND;
    }
    unsigned last = (uint8_t)at[8] ^ '0';
    return bytes_from(digits, 10) || last > 9 ? -1 : (int64_t)digits_value(digits) * 10 + last;
}

/* Each column's place is known beforehand, so that none has to wait for the one before it. */
static size_t find_jobs(const PrefixCache *cache, const Lines *lines, EventTypes *types, Job *jobs)
{
    const Lines chunk = *lines;
    const size_t stem_length = cache->stem_length;
    const size_t decimals = cache->decimals;
    const size_t limit = MIN(chunk.count - chunk.next, MAX_RUN);
    for (size_t i = 0; i < limit; i++) {
        Text line = lines_at(&chunk, chunk.next + i);
        if (G_UNLIKELY(text_length(line) <= stem_length + decimals))
            return i;
        const Stem *stem = find_stem(cache, stem_length, line.at);
        int64_t fraction = read_fraction(line.at + stem_length, decimals);
        line.at += stem_length + decimals;
        if (G_UNLIKELY(!stem || fraction < 0 || !take(&line, ": ")))
            return i;
        const char *colon = find_byte(line, ':');
        EventType *type = event_type_recall(types, (Text){line.at, colon});
        if (G_UNLIKELY(!type || colon == line.end || type->is_stack))
            return i;
        jobs[i].stem = stem;
        jobs[i].time = stem->second + fraction;
        jobs[i].type = type;
        jobs[i].payload = (Text){colon + 1, line.end};
    }
    return limit;
}

/* Queues the jobs and writes their events' headers; gives the end of those events. */
static Event *sort_jobs(Run *run, Event *event, bool keeps_others)
{
    static const uint8_t queue_of[EVENT_KIND_COUNT] = {
        [EVENT_SWITCH] = QUEUE_SWITCH,
        [EVENT_WAKING] = QUEUE_WAKING,
        [EVENT_WAKEUP] = QUEUE_WAKEUP,
        [EVENT_WAKEUP + 1 ... EVENT_KIND_COUNT - 1] = QUEUE_REST,
    };
    uint64_t queued = 0; /* a byte for each queue, which keeps them all in a register */
    for (size_t i = 0, count = run->count; i < count; i++) {
        Job *job = &run->jobs[i];
        const Stem *stem = job->stem;
        EventKind kind = job->type->kind;
        unsigned queue = queue_of[kind];
        run->queues[queue][(uint8_t)(queued >> 8 * queue)] = i;
        queued += UINT64_C(1) << 8 * queue;
        job->event = event;
        event->time = job->time;
        event->tid = stem->tid;
        event->tgid = stem->tgid;
        event->stack = 0;
        event->site = 0;
        event->cpu = stem->cpu;
        event->kind = EVENT_OTHER;
        event->context = stem->context;
        event += (kind != EVENT_OTHER) | keeps_others;
    }
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        run->queued[queue] = queued >> 8 * queue;
    return event;
}

static bool decode_payloads(const Run *run)
{
    for (int queue = QUEUE_NO_PAYLOAD + 1; queue < QUEUE_COUNT; queue++) {
        for (size_t i = 0; i < run->queued[queue]; i++) {
            const Job *job = &run->jobs[run->queues[queue][i]];
            if (!event_type_decode(job->type, without_padding(job->payload, job->type), job->event))
                return false;
        }
    }
    return true;
}

size_t prefix_cache_decode(PrefixCache *cache, Lines *lines, Batch *batch)
{
    Run run;
    while (cache->stem_length && (run.count = find_jobs(cache, lines, &batch->types, run.jobs))) {
        batch_reserve(batch, run.count);
        const Event *end = sort_jobs(&run, batch->events + batch->count, cache->keeps_others);
        if (!decode_payloads(&run))
            return run.count; /* nothing of the run has been kept */
        for (size_t i = 0; i < run.count; i++)
            run.jobs[i].type->count++;
        const Job *last = &run.jobs[run.count - 1];
        cache->last = (LastLine){last->type, last->time, last->stem->cpu};
        batch->count = (size_t)(end - batch->events);
        lines->next += run.count;
        if (run.count < MAX_RUN)
            break;
    }
    return 1;
}
