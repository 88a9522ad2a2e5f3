/* The rules' thresholds. None is a time: each is a count, or a ratio to something that the trace
 * measures, so that a machine ten times as fast gets the same answers. A _PART is a divisor. */
#pragma once

/* The wake-up latency is this quantile of the first waits for a CPU: most are not in any queue. */
#define LATENCY_QUANTILE 0.25
enum { LATENCY_SAMPLES = 1 << 16 };

/* Two things this close, as a part of the time that they had to happen in, are no coincidence. */
enum { COINCIDENCE_PART = 200 };

/* guessed_waker */
enum {
    NEARBY_INTERVALS = 24,
    SAME_LENGTH_PERCENT = 1,
    LIKE_LENGTH_PERCENT = 5,
    REGULAR_SLEEPS = 3,
    BUSY_SLEEP_PART = 100,      /* a busy thread sleeps for less than this of its life */
    TIMER_SLEEP_LATENCIES = 10, /* a sleep that is shorter says nothing by its length */
};

/* timed_wait and poll_loop */
enum {
    MIN_UNNAMED_SLEEPS = 3, /* in a row, where the trace does not say what they were for */
    LOOK_PART = 4,          /* the work between two, as a part of the sleep */
    PROMPT_REPLY_PART = 20, /* a last wait this short answers what was sent on the timeout */
    HABIT_COUNT = 3,
    SLEEP_SPACING = 5, /* intervals from one sleep of a loop to the next, with one preemption */
};

/* polled_child: that so many sleeps stop with the child is no chance. */
enum { MIN_POLLS = 8, LOOK_INTERVALS = 4 };

/* exits */
enum {
    EXIT_INTERVALS = 12,
    EXIT_WORK_PART = 8,   /* of a thread's running time, the most that it takes to die */
    TIMED_STOP_PART = 20, /* in place of COINCIDENCE_PART, after sleeping through the run */
    SHUTDOWN_PART = 50,   /* of a thread's life: how long before its process it may end */
};

/* chance_wait: the waits, as a part of the time spent alone before them. */
enum { CHANCE_PART = 20 };

/* A helper's intervals between being asked and being waited for. */
enum { ASKED_INTERVALS = 16 };

/* turn_taking: of a place's waits, no more than a part may end in another way. */
enum { MIN_TURN_TAKERS = 3, MIN_TURNS = 8, OTHER_WAITS_PART = 4 };

/* cpu_quota */
enum {
    MIN_THROTTLES = 2,
    THROTTLE_LATENCIES = 50, /* longer than moving to another CPU takes */
    THROTTLED_PART = 20,     /* all of them, as a part of the running time */
};

/* fork_join */
enum { SURE_REFILLS = 4, TWIN_WORK_PART = 4 };

/* worker_pool */
enum { SAME_END_PART = 10, MIN_EXCHANGES = 5 };

/* periodic_wait */
enum { MIN_PERIODIC_WAITS = 8, MAX_PERIODIC_WAITS = 256, MAX_LAG = 16, REGULAR_PERIOD_PART = 8 };

/* affinity */
enum {
    NOTABLE_USE_PART = 20,     /* of a thread's running time */
    LONG_QUEUE_LATENCIES = 16, /* longer than a wake-up takes, or a waker that is about to sleep */
    QUEUE_SAMPLES = 8,
    MAX_CPUS_TRIED = 32,
};

/* The work between two wake-ups of one broadcast. */
enum { BROADCAST_LATENCIES = 4, BROADCAST_PART = 20 /* of the work before the first */ };

/* event_loop */
enum { MAX_QUEUE_HOPS = 256, MAX_REQUEST_INTERVALS = 128 };

/* lock_holder */
enum { HOLDER_SEARCH_INTERVALS = 96 };
