import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createIndex } from '../support/services.js';
import { connect, fields, range, serve, sourcesOf } from './support.js';

const mappings = fields({ n: 'long' });
await Promise.all(
  range(3).map((day) =>
    createIndex(
      `index_groups-${day}`,
      { mappings },
      range(day, 5).map((n) => ({ n })),
    ),
  ),
);

for (const pageSize of [undefined, 1]) {
  test(`a pattern is grouped by _index in the cluster, in pages of ${pageSize ?? 'any size'}`, async () => {
    const db = await connect(await serve({ pageSize }));
    const sql = 'SELECT right(_index, 1), n > 5, count(*), sum(n) FROM "index_groups-*" GROUP BY 1, 2 ORDER BY 1, 2';
    assert.deepEqual(await db.lines(sql), ['1|f|1|5', '2|f|1|5', '2|t|1|6', '3|f|1|5', '3|t|2|13']);
    assert.equal(sourcesOf(await db.plan(sql))[0]!['Node Type'], 'Cluster Aggregation');
  });
}
