import { requestCount } from './sample.js';

const queries = `-- Which region is failing? A join.
SELECT h.region, h.release, count(*) AS requests,
       round(100.0 * count(*) FILTER (WHERE w.status >= 500) / count(*), 2) AS percent_failed
FROM weblogs w JOIN hosts h USING (host)
GROUP BY 1, 2 ORDER BY percent_failed DESC;

-- When did it start? A window over a CTE.
WITH hourly AS (
  SELECT date_trunc('hour', ts) AS hour, count(*) FILTER (WHERE status >= 500) AS errors
  FROM weblogs GROUP BY 1)
SELECT hour, errors, round(avg(errors) OVER (ORDER BY hour ROWS BETWEEN 26 PRECEDING AND 3 PRECEDING), 1) AS usual
FROM hourly ORDER BY errors DESC, hour LIMIT 5;

-- What went wrong, and for whom? Arrays, addresses and objects are columns too.
SELECT message, count(*) AS failures, count(DISTINCT "client.ip") AS visitors,
       count(*) FILTER (WHERE 'signed-in' = ANY (tags)) AS signed_in,
       count(*) FILTER (WHERE "client.ip" << '2001:db8::/32') AS over_ipv6
FROM weblogs WHERE status >= 500 AND ts > now() - interval '3 days'
GROUP BY 1 ORDER BY failures DESC;`;

const gettingPsql = `psql is not on your PATH. Any PostgreSQL client will do, or get it with one of:

  sudo apt install postgresql-client
  sudo dnf install postgresql
  brew install libpq && brew link --force libpq

`;

export function demoGreeting(demo: { clusterUrl: string; psql: string; hasPsql: boolean }): string {
  return `
Ready. The table weblogs has a tea shop's last ${requestCount.toLocaleString('en')} requests, and hosts has its servers.
Both are indices of the OpenSearch at ${demo.clusterUrl}. Connect from another terminal:

  ${demo.psql}

${demo.hasPsql ? '' : gettingPsql}Something broke this week. Look around with \\d weblogs, or paste these:

${queries}

Ctrl-C stops the demo.`;
}
