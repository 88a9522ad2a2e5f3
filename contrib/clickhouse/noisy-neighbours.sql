-- The tasks that kept vCPUs off their CPUs the longest. Names such as <idle> are no task's.
SELECT
    cause_name AS neighbour,
    sum(duration_ns) / 1e9 AS waited_s,
    uniqExact(host) AS hosts
FROM whywait.intervals
WHERE is_vcpu = 1 AND cause_kind = 'runqueue' AND cause_name NOT LIKE '<%>'
GROUP BY neighbour
ORDER BY waited_s DESC, neighbour
LIMIT 20;
