-- name: scan-all
SELECT * FROM hive_logs;

-- name: scan-three-columns
SELECT id, host, bytes FROM hive_logs;

-- name: count
SELECT count(*) FROM hive_logs;

-- name: filter
SELECT id, ts, host, path FROM hive_logs WHERE status = 500;

-- name: group
SELECT service, count(*), avg(latency) FROM hive_logs GROUP BY service;

-- name: first-rows
SELECT count(message) FROM (SELECT * FROM hive_logs LIMIT 10) AS first;

-- name: join-index
SELECT region, sum(bytes) FROM hive_logs JOIN hosts USING (host) GROUP BY region;

-- name: one-partition
SELECT service, count(*) FROM hive_parts WHERE part = 42 GROUP BY service;

-- name: all-partitions
SELECT part, max(bytes) FROM hive_parts GROUP BY part;

-- name: snappy
SELECT service, count(*) FROM hive_snappy GROUP BY service;

-- name: deflate-hdfs
SELECT service, count(*) FROM hive_deflate GROUP BY service;

-- name: wide-all
SELECT * FROM hive_wide;

-- name: wide-two-columns
SELECT code_005, sum(count_196) FROM hive_wide GROUP BY code_005;

-- name: nested-all
SELECT * FROM hive_orders;

-- name: nested-group
SELECT items -> 0 ->> 'quantity', count(*) FROM hive_orders WHERE 'gift' = ANY (tags) GROUP BY 1;

-- name: small-files
SELECT service, count(*) FROM hive_small GROUP BY service;

-- name: small-files-first
SELECT count(message) FROM (SELECT * FROM hive_small LIMIT 10) AS first;

-- name: small-files-hdfs
SELECT service, count(*) FROM hive_small_hdfs GROUP BY service;
