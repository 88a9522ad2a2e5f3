-- The hosts whose vCPUs wait most for a host CPU: in seconds, and as a share of the time that they
-- wanted one. A guest sees this as steal time.
SELECT
    host,
    sumIf(duration_ns, cause_kind = 'runqueue') / 1e9 AS waited_s,
    round(100 * sumIf(duration_ns, cause_kind = 'runqueue') / sum(duration_ns), 1) AS percent
FROM whywait.intervals
WHERE is_vcpu = 1 AND cause_kind IN ('cpu', 'runqueue')
GROUP BY host
ORDER BY waited_s DESC, host
LIMIT 20;
