import { compareProgram, runProgram } from './support/compare.js';
import { python } from './support/drivers.js';

const programs = {
  psycopg: 'psycopg_checks.py',
  asyncpg: 'asyncpg_checks.py',
  SQLAlchemy: 'sqlalchemy_checks.py',
  psqlODBC: 'odbc_checks.py',
};

for (const [client, file] of Object.entries(programs)) {
  const command = await python(file);
  await compareProgram(client, (url) => runProgram(command, url));
}
