import { text } from 'node:stream/consumers';
import pg from 'pg';
import { to as copyTo } from 'pg-copy-streams';
import { compareSession, endlessQuery } from './support/compare.js';

const all = 'SELECT * FROM things ORDER BY id';

compareSession('node-postgres: every type', async (client) => {
  const { command, rowCount, rows, fields } = await client.query(all);
  return { command, rowCount, rows, fields: fields.map((field) => ({ ...field, tableID: field.tableID > 0 })) };
});

compareSession('node-postgres: a named statement with parameters', async (client) => {
  const sql = 'SELECT * FROM things WHERE id = ANY ($1) OR at > $2 OR blob = $3 OR name = $4 ORDER BY id';
  const results = [];
  for (const name of ['thing-1', "'; --", null]) {
    const values = [[1, 2, 3], new Date('2026-03-30T09:00Z'), Buffer.from('blob 50'), name];
    results.push((await client.query({ name: 'search', text: sql, values })).rows);
  }
  return results;
});

compareSession('node-postgres: rows fetched a few at a time', async (client) => {
  const query = { text: all, rows: 16 };
  return (await client.query(query)).rows;
});

compareSession('node-postgres: COPY', (client) => text(client.query(copyTo(`COPY (${all}) TO STDOUT CSV`))));

compareSession('node-postgres: statement_timeout as a connection option', async (_, url) => {
  const pool = new pg.Pool({ connectionString: url, statement_timeout: 500 });
  const { code, message } = await pool.query(endlessQuery).catch((error) => error);
  await pool.end();
  return { code, message };
});
