-- The device threads that vCPUs waited for the longest. It needs add-root-causes.sql.
SELECT
    root_cause_name AS device,
    sum(root_cause_ns) / 1e9 AS waited_s,
    uniqExact(host) AS hosts
FROM whywait.intervals
WHERE is_vcpu = 1 AND root_cause_kind = 'device'
GROUP BY device
ORDER BY waited_s DESC, device
LIMIT 20;
