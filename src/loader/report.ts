// What a load tells its user: the log file, the terminal and the exit status.
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { writeLog, type Level } from '../monitor/log.js';
import { explained } from './advice.js';
import type { Counts, Reject } from './contract.js';

const ExitStatus = { clean: 0, failed: 1, rejects: 2 } as const;

const BAR_WIDTH = 24;
const REDRAW_INTERVAL = 100;
const MAX_NAMES_SHOWN = 5;
const CLEAR_LINE = '\r\x1b[K';

export const inWords = (count: number): string => count.toLocaleString('en');
const describe = ({ indexed, rejected }: Counts): string => `indexed=${indexed} rejected=${rejected}`;

/** File names and cells are other people's text, which must not forge a line or steer the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/\p{Cc}/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export class Report {
  hasFailed = false;
  hasRejects = false;
  /** Of the directories that are being loaded, by table. */
  readonly underWay = new Map<string, { date: string; size: number; read: number; rows: number }>();
  #drawnAt = -Infinity;

  /** Without a file, only the terminal is told. */
  constructor(private readonly logFile?: string) {
    if (!logFile) return;
    try {
      mkdirSync(dirname(logFile), { recursive: true });
      appendFileSync(logFile, '');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new Error(
        `cannot write the log ${resolve(logFile)} (${code}). Start in a directory where this user may write it.`,
      );
    }
  }

  get exitStatus(): number {
    if (this.hasFailed) return ExitStatus.failed;
    return this.hasRejects ? ExitStatus.rejects : ExitStatus.clean;
  }

  write(level: Level, message: string, { isShown = true } = {}): void {
    const line = printable(message);
    if (isShown && process.stderr.isTTY) process.stderr.write(CLEAR_LINE);
    if (isShown) writeLog(level, line);
    if (this.logFile) appendFileSync(this.logFile, `${new Date().toISOString()} ${level.toUpperCase()} ${line}\n`);
  }

  drawProgress(): void {
    if (!process.stderr.isTTY || performance.now() < this.#drawnAt + REDRAW_INTERVAL) return;
    this.#drawnAt = performance.now();
    const loads = [...this.underWay.values()];
    const sum = (figure: 'size' | 'read' | 'rows'): number => loads.reduce((total, load) => total + load[figure], 0);
    const share = Math.min(1, sum('read') / (sum('size') || 1));
    const bar = '#'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
    const names = [...this.underWay].map(([table, { date }]) => `${table} ${date}`).join(', ');
    const line = `[${bar}] ${Math.floor(share * 100)}%  ${inWords(sum('rows'))} rows  ${names}`;
    process.stderr.write(CLEAR_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  }
}

/** One scan of one table. */
export class TableReport {
  readonly #total: Counts = { indexed: 0, rejected: 0 };
  readonly #start = performance.now();
  readonly #warnings = new Set<string>();
  #files = 0;

  constructor(
    private readonly report: Report,
    private readonly table: string,
  ) {}

  note(message: string): void {
    this.report.write('info', `${this.table}: ${message}`);
  }

  warn(message: string): void {
    if (!this.#warnings.has(message)) this.report.write('warn', `${this.table}: ${message}`);
    this.#warnings.add(message);
  }

  waiting(date: string, reason: string): void {
    this.note(`${date} waits, because ${reason}`);
  }

  ignored(names: readonly string[], reason: string): void {
    const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
    this.warn(`${names.slice(-MAX_NAMES_SHOWN).join(', ')}${more} not loaded: ${reason}`);
  }

  setAside(date: string, url: string, { file, line, reason }: Reject): void {
    this.warn(`${date}: the rejected rows are in ${url}`);
    this.warn(`the first is ${file}:${line}: ${reason}`);
    this.warn(
      'Mend the input, or mend those rows and run reload. With new settings, delete the date in StatusConfig and load again',
    );
  }

  /** The run that set those rows aside did not live to say so. */
  resumed(date: string, earlier: Counts): void {
    if (earlier.indexed + earlier.rejected > 0) this.note(`${date} goes on from an earlier run: ${describe(earlier)}`);
    this.report.hasRejects ||= earlier.rejected > 0;
  }

  starting(date: string, size: number): void {
    this.report.underWay.set(this.table, { date, size, read: 0, rows: 0 });
  }

  progress(rows: number, bytes: number): void {
    const load = this.report.underWay.get(this.table);
    if (!load) return;
    load.rows += rows;
    load.read += bytes;
    this.report.drawProgress();
  }

  file(path: string, index: string, counts: Counts): void {
    this.#files++;
    this.#total.indexed += counts.indexed;
    this.#total.rejected += counts.rejected;
    this.report.hasRejects ||= counts.rejected > 0;
    this.report.write('info', `${this.table}: file=${path} index=${index} ${describe(counts)}`, { isShown: false });
  }

  failed(error: Error): void {
    this.report.hasFailed = true;
    this.report.write('error', `${this.table}: failed: ${explained(error)}`);
  }

  ended(): void {
    this.report.underWay.delete(this.table);
    const seconds = ((performance.now() - this.#start) / 1000).toFixed(1);
    this.note(`files=${this.#files} ${describe(this.#total)} seconds=${seconds}`);
  }
}
