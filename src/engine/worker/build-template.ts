// Builds a template in the directory that it is given. As a thread, it would leave the server 100 MB larger.
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TEMPLATE_DATA, TEMPLATE_METADATA } from '../messages.js';
import { METADATA_SQL, TEMPLATE_SQL } from '../template-sql.js';
import { Backend, compileBackend } from './backend.js';
import { query } from './connection.js';

const template = process.argv[2];
if (!template) throw new Error('usage: build-template DIRECTORY');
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
