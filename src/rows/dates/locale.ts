import { UnsupportedDateError } from './parsed-date.js';

export type NameStyle = 'short' | 'long' | 'narrow';
type NamedUnit = 'month' | 'weekday' | 'era' | 'dayPeriod';

export interface WeekRules {
  /** Monday is 1. */
  readonly firstDay: number;
  /** How many days of a year its first week has at least. */
  readonly minimalDays: number;
}

export const ISO_WEEKS: WeekRules = { firstDay: 1, minimalDays: 4 };

/** A moment for each value of a unit, in order. */
const SAMPLES: Record<NamedUnit, number[]> = {
  month: Array.from({ length: 12 }, (_, i) => Date.UTC(2024, i, 15)),
  weekday: Array.from({ length: 7 }, (_, i) => Date.UTC(2024, 0, 1 + i)),
  era: [Date.UTC(-100, 0), 0],
  dayPeriod: [Date.UTC(2024, 0, 1, 9), Date.UTC(2024, 0, 1, 15)],
};

/** A mapping's `locale` as a language tag. Undefined for the root locale, which is English with ISO weeks. */
export function languageTag(locale: string | undefined): string | undefined {
  return locale === undefined || /^(?:root)?$/i.test(locale) ? undefined : locale.split(/[_-]/, 2).join('-');
}

export function isEnglish(tag: string | undefined): boolean {
  return tag === undefined || /^en\b/i.test(tag);
}

export function weekRules(tag: string | undefined): WeekRules {
  if (tag === undefined) return ISO_WEEKS;
  type WeekInfo = { firstDay: number; minimalDays?: number };
  const locale = new Intl.Locale(tag) as Intl.Locale & { weekInfo: WeekInfo; getWeekInfo?: () => WeekInfo };
  const { firstDay, minimalDays = firstDay === 1 ? 4 : 1 } = locale.getWeekInfo?.() ?? locale.weekInfo;
  // Versions of Java agree on the ISO weeks of Europe and the Sunday weeks of America, but hardly elsewhere.
  const isSettled = minimalDays === 4 ? firstDay === 1 && locale.language !== 'ru' : firstDay === 7;
  if (!isSettled) throw new UnsupportedDateError(`The weeks of the locale "${tag}" depend on the cluster's version.`);
  return { firstDay, minimalDays };
}

/**
 * The spellings of each value of a unit. Outside American English, Java's names vary with its version in case, dots
 * and length, so all such variants are taken.
 */
export function spellings(unit: NamedUnit, style: NameStyle, tag: string | undefined): string[][] {
  const english = localNames(unit, style, 'en-US');
  if (tag === undefined || /^en(?:-US)?$/i.test(tag)) return english;
  const isSharedWithEnglish = isEnglish(tag) || unit === 'dayPeriod';
  const long = localNames(unit, 'long', tag);
  const lists = localNames(unit, style, tag).map((names, i) =>
    [...names, ...(isSharedWithEnglish ? english[i]! : [])].flatMap((name) => [name, name.replace(/\.$/, '')]),
  );
  if (style === 'short') {
    const stems = long.map((names) => names.map((name) => name.slice(0, 3)));
    const isTelling = (stem: string): boolean => stems.filter((list) => list.includes(stem)).length === 1;
    lists.forEach((list, i) => list.push(...stems[i]!.filter(isTelling)));
  }
  return lists.map((list) => list.flatMap(caseVariants));
}

export function caseVariants(name: string): string[] {
  return [name, name.toLowerCase(), name.toUpperCase(), name.charAt(0).toUpperCase() + name.slice(1)];
}

/** Each value's name on its own and within a date, which differ in languages with cases. */
function localNames(unit: NamedUnit, style: NameStyle, tag: string): string[][] {
  const options: Intl.DateTimeFormatOptions =
    unit === 'dayPeriod' ? { hour: 'numeric', hour12: true } : { [unit]: style };
  const formats = [options, { ...options, day: 'numeric' } as const].map(
    (parts) => new Intl.DateTimeFormat(tag, { ...parts, timeZone: 'UTC', calendar: 'gregory' }),
  );
  return SAMPLES[unit].map((time) => {
    const names = formats.map((format) => format.formatToParts(time).find(({ type }) => type === unit)!.value);
    // In Japanese the month's sign is a part of its own.
    return unit === 'month' ? [...names, formats[0]!.format(time)] : names;
  });
}
