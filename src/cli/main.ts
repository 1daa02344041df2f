#!/usr/bin/env node
import { manifest } from './manifest.js';

// Not before the version of Node.js has been checked.
const { runProgram } = await import('./program.js');
await runProgram(manifest);
process.exit();
