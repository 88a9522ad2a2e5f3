-- Adds the columns of `whywait export --format csv --root-cause`. Run it once on every server, after
-- schema.sql. The rows that are already there stay, with these columns empty.
ALTER TABLE whywait.intervals_local
    ADD COLUMN root_cause_kind String,
    ADD COLUMN root_cause_name String,
    ADD COLUMN root_cause_ns Int64,
    ADD COLUMN resource_kind String,
    ADD COLUMN resource_name String,
    ADD COLUMN function String;

ALTER TABLE whywait.intervals
    ADD COLUMN root_cause_kind String,
    ADD COLUMN root_cause_name String,
    ADD COLUMN root_cause_ns Int64,
    ADD COLUMN resource_kind String,
    ADD COLUMN resource_name String,
    ADD COLUMN function String;
