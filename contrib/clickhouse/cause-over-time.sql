-- The time that threads waited for one cause, here a disk, by the minute in which each wait began.
SELECT
    toStartOfMinute(toDateTime(intDiv(wall_start_ns, 1000000000))) AS minute,
    sum(duration_ns) / 1e9 AS waited_s,
    uniqExact(host) AS hosts
FROM whywait.intervals
WHERE cause_kind = 'disk' AND wall_start_ns > 0
GROUP BY minute
ORDER BY minute;
