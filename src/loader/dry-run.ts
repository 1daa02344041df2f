import { BulkBody } from '../elastic/bulk.js';
import { contentOf } from './content.js';
import type { InputFile } from './contract.js';
import { groupIntoJobs, sizeOf } from './directories.js';
import { planFull, readGenerations } from './full-plan.js';
import { planIncremental } from './incremental-plan.js';
import { inWords } from './report.js';
import { RowEncoder } from './rows/encoder.js';
import { feed, RecordReader } from './rows/records.js';
import { Status } from './status.js';
import { pendingFiles, type Step, type TableLoad } from './table-load.js';

const SAMPLE_ROWS = 3;

async function stepsOf(load: TableLoad): Promise<readonly Step[]> {
  const status = await Status.read(load.status);
  if (load.table.mode !== 'full') return (await planIncremental(load, status)).steps;
  const step = await planFull(load, await readGenerations(load), status);
  return step ? [step] : [];
}

async function sampleOf({ table, input }: TableLoad, file: InputFile): Promise<string[]> {
  const encoder = new RowEncoder(table.format);
  const reader = new RecordReader(table.format, file.path);
  const sample: string[] = [];
  encoder.open(file);
  for await (const _ of feed(reader, contentOf(input, file))) {
    while (reader.next()) {
      const body = new BulkBody();
      const unfit = encoder.encode(reader.bytes, reader.start, reader.end, reader.offset, body);
      if (unfit) sample.push(`line ${reader.line} would be rejected: ${unfit.reason}`);
      else if (body.count > 0) sample.push(body.bytes.toString().trimEnd().replace('\n', ' '));
      if (sample.length === SAMPLE_ROWS) return sample;
    }
  }
  return sample;
}

/** The lines that say what a scan would do, and how its first rows would be sent. */
export async function describePlan(load: TableLoad): Promise<string[]> {
  const { table, jobSize } = load;
  const steps = (await stepsOf(load)).filter((step) => pendingFiles(step).length > 0);
  const lines = [`${table.name} (${table.mode}) from ${table.input}${steps.length > 0 ? '' : ': nothing to load'}`];
  for (const step of steps) {
    lines.push(`  ${step.directory.date} into ${step.index}${step.isLate ? ', late or changed files' : ''}`);
    for (const [position, files] of groupIntoJobs(pendingFiles(step), jobSize).entries()) {
      lines.push(`    job ${position + 1}: ${inWords(sizeOf(files))} bytes`);
      for (const { path } of files) lines.push(`      ${path}`);
    }
  }
  const first = steps.flatMap(pendingFiles).find(({ length }) => length > 0);
  if (first) lines.push(`  first rows of ${first.path}:`, ...(await sampleOf(load, first)).map((row) => `    ${row}`));
  return lines;
}
