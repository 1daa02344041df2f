import { dirname, join, resolve } from 'node:path';
import { exists } from './text-file.js';
import { readXml, type XmlElement } from './xml.js';

const siteFiles = ['core-site.xml', 'hdfs-site.xml', 'mapred-site.xml', 'yarn-site.xml', 'ssl-client.xml'];
/** Hadoop's own limit. */
const MAX_SUBSTITUTIONS = 20;

function environmentValue(reference: string): string | undefined {
  const [, name = '', operator, fallback] = /^env\.(.*?)(?:(:?-)(.*))?$/s.exec(reference) ?? [];
  const value = process.env[name];
  return operator === ':-' ? value || fallback : (value ?? fallback);
}

/** The properties of Hadoop's `*-site.xml` files, or of Hive's. */
export class HadoopSettings {
  constructor(
    /** As they were written, before `${name}` is expanded. */
    readonly values: Readonly<Record<string, string>> = {},
    /** Where the files are. Relative paths in settings start there. */
    readonly directory?: string,
  ) {}

  /** Trimmed, with `${name}` and `${env.NAME}` expanded. Undefined where it is unset or empty. */
  get(name: string): string | undefined {
    return this.#expand(name, 0)?.trim() || undefined;
  }

  list(name: string): string[] {
    return (
      this.get(name)
        ?.split(/\s*,\s*/)
        .filter(Boolean) ?? []
    );
  }

  with(overrides: Readonly<Record<string, string>>): HadoopSettings {
    return new HadoopSettings({ ...this.values, ...overrides }, this.directory);
  }

  #expand(name: string, depth: number): string | undefined {
    if (!Object.hasOwn(this.values, name)) return undefined;
    if (depth > MAX_SUBSTITUTIONS) throw new Error(`the Hadoop setting ${name} refers to itself.`);
    return this.values[name]?.replace(/\$\{([^}$ ]+)\}/g, (whole, reference: string) => {
      return (reference.startsWith('env.') ? environmentValue(reference) : this.#expand(reference, depth + 1)) ?? whole;
    });
  }
}

function partOf(property: XmlElement, name: string): string | undefined {
  return property.children.find((child) => child.name === name)?.text ?? property.attributes[name];
}

function propertiesIn(element: XmlElement, files: readonly string[]): XmlElement[] {
  if (element.name === 'property') return [element];
  if (!/^(\w+:)?include$/.test(element.name)) return element.children.flatMap((child) => propertiesIn(child, files));
  const file = resolve(dirname(files.at(-1)!), element.attributes.href?.replace(/^file:(\/\/)?/, '') ?? '');
  if (files.includes(file)) throw new Error(`${element.place}: ${file} includes itself.`);
  const fallback = element.children.find((child) => child.name.endsWith('fallback'));
  return fallback && !exists(file) ? propertiesIn(fallback, files) : propertiesIn(readXml(file), [...files, file]);
}

function propertiesOf(file: string): XmlElement[] {
  const root = readXml(file);
  if (root.name !== 'configuration') throw new Error(`${root.place}: expected <configuration>, not <${root.name}>.`);
  return propertiesIn(root, [file]);
}

/**
 * Reads those of the files that a directory holds; without a directory there are no settings.
 * As in Hadoop, a later value replaces an earlier one unless that is marked final.
 */
export function readHadoopSettings(directory?: string, names: readonly string[] = siteFiles): HadoopSettings {
  if (directory === undefined) return new HadoopSettings();
  if (!exists(directory)) throw new Error(`there is no directory ${directory}.`);
  const values = new Map<string, string>();
  const final = new Set<string>();
  const files = names.map((name) => join(resolve(directory), name)).filter((file) => exists(file));
  for (const property of files.flatMap(propertiesOf)) {
    const name = partOf(property, 'name')?.trim();
    const value = partOf(property, 'value');
    if (!name) throw new Error(`${property.place}: this <property> has no <name>.`);
    if (value !== undefined && !final.has(name)) values.set(name, value);
    if (partOf(property, 'final')?.trim() === 'true') final.add(name);
  }
  return new HadoopSettings(Object.fromEntries(values), resolve(directory));
}
