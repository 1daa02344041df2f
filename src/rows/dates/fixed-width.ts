import { Char, POWERS_OF_TEN } from '../ascii.js';
import { type Instant, secondsAt } from './calendar.js';

const LETTERS = 'yMdHmsS';
const PIECE = /'([A-Z])'|([a-zA-Z])\2*|[^]/g;
/** A date in any order, then a time with no gaps in it. */
const USUAL_LETTERS = /^(?:yyyyMMdd|ddMMyyyy|MMddyyyy)(?:HH(?:mm(?:ssS{0,9})?)?)?$/;

type ShortCut = (bytes: Buffer, start: number, end: number, result: Instant) => boolean;

/**
 * A short cut for a pattern such as `yyyy-MM-dd HH:mm:ss`, in which every character has its place.
 * What it does not take is left to the general parser.
 */
export function fixedWidthParser(pattern: string): ShortCut | undefined {
  let letters = '';
  /** For each character, the byte that it must be, or -1 - i for a digit of `LETTERS[i]`. */
  const roles: number[] = [];
  for (const [piece, quoted, letter] of pattern.replaceAll('uuuu', 'yyyy').matchAll(PIECE)) {
    if (letter) {
      letters += piece;
      roles.push(...Array<number>(piece.length).fill(-1 - LETTERS.indexOf(letter)));
    } else if (quoted || '-/.:, _'.includes(piece)) roles.push((quoted ?? piece).charCodeAt(0));
    else return undefined;
  }
  if (!USUAL_LETTERS.test(letters)) return undefined;

  const nanosPerDigit = POWERS_OF_TEN[9 - letters.replace(/[^S]/g, '').length]!;
  const parts = new Int32Array(LETTERS.length);
  return (bytes, start, end, result) => {
    if (end - start !== roles.length) return false;
    for (let i = 0; i < parts.length; i++) parts[i] = 0;
    for (let i = 0; i < roles.length; i++) {
      const role = roles[i]!;
      const digit = bytes[start + i]! - Char.zero;
      if (role >= 0 ? bytes[start + i] !== role : digit >>> 0 > 9) return false;
      if (role < 0) parts[-1 - role] = parts[-1 - role]! * 10 + digit;
    }
    result.seconds = secondsAt(parts[0]!, parts[1]!, parts[2]!, parts[3]!, parts[4]!, parts[5]!);
    result.nanos = parts[6]! * nanosPerDigit;
    return parts[0] !== 0 && !Number.isNaN(result.seconds);
  };
}
