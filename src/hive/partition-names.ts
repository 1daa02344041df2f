/** Hive's name for the partition of null and empty values. */
export const DEFAULT_PARTITION = '__HIVE_DEFAULT_PARTITION__';

// oxlint-disable-next-line no-control-regex
const NEEDS_ESCAPE = /[\u0000-\u001f"#%'*/:=?\\\u007f{[\]^]/g;

/** A key or a value as Hive writes it in a directory's name. */
export function escapePartitionValue(value: string | null): string {
  if (!value) return DEFAULT_PARTITION;
  return value.replace(NEEDS_ESCAPE, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** Hive's escapes stand for characters, not for bytes of UTF-8. */
export function unescapePartitionValue(text: string): string | null {
  if (text === DEFAULT_PARTITION) return null;
  return text.replace(/%([\da-f]{2})/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
}

/** Such as `year=2024/month=05`. */
export function partitionName(keys: readonly string[], values: readonly (string | null)[]): string {
  return keys.map((key, i) => `${escapePartitionValue(key)}=${escapePartitionValue(values[i] ?? null)}`).join('/');
}

export function partitionValues(name: string): (string | null)[] {
  return name.split('/').map((part) => unescapePartitionValue(part.slice(part.indexOf('=') + 1)));
}
