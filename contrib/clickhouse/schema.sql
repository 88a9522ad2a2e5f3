-- Run this on every server of the cluster named `fleet`.
CREATE DATABASE IF NOT EXISTS whywait;

-- The columns of `whywait export --format csv`, in its order. An empty number is read as 0.
CREATE TABLE IF NOT EXISTS whywait.intervals_local
(
    host String,
    wall_start_ns Int64,
    start_ns Int64,
    pid Int32,
    tid Int32,
    name String,
    is_vcpu UInt8,
    state String,
    duration_ns Int64,
    cpu UInt16,
    cause_kind String,
    cause_name String
)
ENGINE = MergeTree()
PARTITION BY toDate(toDateTime(intDiv(wall_start_ns, 1000000000)))
ORDER BY (is_vcpu, cause_kind, host, wall_start_ns);

-- Load and query this one. All of a host's rows go to one shard.
CREATE TABLE IF NOT EXISTS whywait.intervals AS whywait.intervals_local
ENGINE = Distributed(fleet, whywait, intervals_local, cityHash64(host));
