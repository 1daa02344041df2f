import { Char, isDigit, POWERS_OF_TEN } from '../ascii.js';
import { type ParsedDate, Unit } from './parsed-date.js';

/** Reads one piece of a date and returns the offset after it, or -1. As in java.time, a step never backtracks. */
export type Step = (date: ParsedDate, at: number) => number;

/** `minus` allows that sign. `padded` also wants a plus on, and only on, numbers longer than the least width. */
export type Sign = 'none' | 'minus' | 'padded';

export interface NumberPart {
  readonly unit: Unit;
  readonly minWidth: number;
  readonly maxWidth: number;
  readonly sign: Sign;
  /** The value is `base + factor * digits`. */
  readonly base: number;
  readonly factor: number;
}

/** A string stands for itself. */
export type Part = Step | NumberPart | string;

export function number(unit: Unit, minWidth: number, maxWidth = minWidth, sign: Sign = 'none'): NumberPart {
  return { unit, minWidth, maxWidth, sign, base: 0, factor: 1 };
}

export function sequence(parts: readonly Part[]): Step {
  const steps = parts.map((part, i) => {
    if (typeof part === 'string') return literal(part);
    return typeof part === 'function' ? part : numberStep(part, reservedWidth(parts.slice(i + 1)));
  });
  return (date, at) => {
    for (let i = 0; i < steps.length && at >= 0; i++) at = steps[i]!(date, at);
    return at;
  };
}

/** A number leaves enough digits for the fixed-width numbers right after it, which makes `yyyyMMdd` work. */
function reservedWidth(following: readonly Part[]): number {
  let width = 0;
  for (const part of following) {
    if (typeof part !== 'object' || part.minWidth !== part.maxWidth || part.sign !== 'none') break;
    width += part.minWidth;
  }
  return width;
}

/** The first of the choices that fits. */
export function either(...choices: readonly (readonly Part[])[]): Step {
  const steps = choices.map(sequence);
  return (date, at) => {
    const { found } = date;
    for (const step of steps) {
      const end = step(date, at);
      if (end >= 0) return end;
      date.found = found;
    }
    return -1;
  };
}

export function optional(...parts: readonly Part[]): Step {
  return either(parts, []);
}

function literal(text: string): Step {
  const bytes = Buffer.from(text);
  return (date, at) => {
    for (let i = 0; i < bytes.length; i++) if (date.byteAt(at + i) !== bytes[i]) return -1;
    return at + bytes.length;
  };
}

function numberStep({ unit, minWidth, maxWidth, sign, base, factor }: NumberPart, reserved: number): Step {
  return (date, at) => {
    const first = date.byteAt(at);
    const isNegative = first === Char.minus && sign !== 'none';
    const isPositive = first === Char.plus && sign === 'padded';
    if (isNegative || isPositive) at++;
    let width = 0;
    while (width < maxWidth + reserved && isDigit(date.byteAt(at + width))) width++;
    if (width < minWidth) return -1;
    width = Math.max(minWidth, width - reserved);
    let value = 0;
    for (let i = 0; i < width; i++) value = value * 10 + (date.bytes[at + i]! - Char.zero);
    if (isNegative ? value === 0 : sign === 'padded' && isPositive !== width > minWidth) return -1;
    return date.set(unit, base + factor * (isNegative ? -value : value)) ? at + width : -1;
  };
}

/** The digits after a second's decimal point. */
export function fraction(maxWidth: number): Step {
  return (date, start) => {
    let at = start;
    let value = 0;
    while (at - start < maxWidth && isDigit(date.byteAt(at))) value = value * 10 + (date.bytes[at++]! - Char.zero);
    return at > start && date.set(Unit.nano, value * POWERS_OF_TEN[9 - (at - start)]!) ? at : -1;
  };
}

/** A part that takes up exactly `width` characters, with spaces in front. */
export function padded(width: number, part: Part): Step {
  const step = sequence([part]);
  return (date, at) => {
    const { end } = date;
    const stop = at + width;
    if (stop > end) return -1;
    date.end = stop;
    while (date.byteAt(at) === Char.space) at++;
    at = step(date, at);
    date.end = end;
    return at === stop ? at : -1;
  };
}

/** The longest of the names that fits. `spellings[i]` stand for the value `first + i`. */
export function names(unit: Unit, first: number, spellings: readonly (readonly string[])[]): Step {
  const choices = spellings
    .flatMap((list, i) => [...new Set(list)].map((name) => ({ name, value: first + i, step: literal(name) })))
    .sort((a, b) => b.name.length - a.name.length);
  return (date, at) => {
    for (const { step, value } of choices) {
      const end = step(date, at);
      if (end >= 0) return date.set(unit, value) ? end : -1;
    }
    return -1;
  };
}
