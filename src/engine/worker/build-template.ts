// The entry point of the thread that builds a template. It is a thread of its own so that initdb's memory is freed.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { workerData } from 'node:worker_threads';
import { TEMPLATE_DATA, TEMPLATE_METADATA } from '../messages.js';
import { METADATA_SQL, TEMPLATE_SQL } from '../template-sql.js';
import { Backend, compileBackend } from './backend.js';
import { query } from './connection.js';

const template = workerData as string;
const dataDirectory = join(template, TEMPLATE_DATA);
const backend = await Backend.start(dataDirectory, await compileBackend());

query(backend, TEMPLATE_SQL);
query(backend, 'VACUUM (FREEZE, ANALYZE)');
writeFileSync(join(template, TEMPLATE_METADATA), query(backend, METADATA_SQL) ?? '');
const databaseOid = query(backend, 'SELECT oid FROM pg_database');
await backend.stop();

// Every worker copies the directory, and the template databases are two thirds of it.
for (const oid of readdirSync(join(dataDirectory, 'base'))) {
  if (oid !== databaseOid) rmSync(join(dataDirectory, 'base', oid), { recursive: true });
}
