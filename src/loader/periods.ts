// Dates are yyyyMMdd throughout the loader, so they sort as text.

export const periods = ['year', 'quarter', 'month', 'week', 'day'] as const;
export type Period = (typeof periods)[number];

const DAY = 86_400_000;

function midnightOf(date: string): Date {
  return new Date(`${date.slice(0, 4)}-${date.slice(4, 6)}-${date.slice(6)}T00:00:00Z`);
}

export function isDate(name: string): boolean {
  return /^[1-9]\d{7}$/.test(name) && midnightOf(name).getUTCDate() === Number(name.slice(6));
}

/** An ISO week belongs to the year of its Thursday. */
function weekOf(date: string): string {
  const day = midnightOf(date);
  const thursday = new Date(day.getTime() + (4 - (day.getUTCDay() || 7)) * DAY);
  const year = thursday.getUTCFullYear();
  const week = Math.floor((thursday.getTime() - Date.UTC(year, 0, 1)) / (7 * DAY)) + 1;
  return `${year}${String(week).padStart(3, '0')}`;
}

export function periodOf(date: string, period: Period): string {
  switch (period) {
    case 'year':
      return date.slice(0, 4);
    case 'quarter':
      return `${date.slice(0, 4)}${Math.ceil(Number(date.slice(4, 6)) / 3)}`;
    case 'month':
      return date.slice(0, 6);
    case 'week':
      return weekOf(date);
    case 'day':
      return date;
  }
}
