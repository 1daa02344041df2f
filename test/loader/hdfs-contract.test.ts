import { after } from 'node:test';
import { openFileSystem } from '#src/hdfs/open.js';
import { testFileSystem } from '../hdfs/file-system-contract.js';
import { sharedHadoop } from '../support/hadoop.js';

const hadoop = await sharedHadoop();
const files = openFileSystem('/contract', hadoop.settings);
after(() => files.close().then(hadoop.stop));

testFileSystem(() => files);
