// The connector's settings as Connect describes a plug-in's, for tools that build forms from them.
import type { SettingDefinition } from '../../sink/contract.js';
import { connectorClasses, definitions, findClass } from '../connector-config.js';
import type { Worker } from '../worker.js';
import { existingTopics, flatConfigOf, problemsOf } from './configs.js';
import { RestError, type Call } from './http.js';
import { version } from './views.js';

const converters = [
  'io.confluent.connect.avro.AvroConverter',
  'org.apache.kafka.connect.json.JsonConverter',
  'org.apache.kafka.connect.storage.StringConverter',
];

export function list({ query }: Call): object {
  const sinks = connectorClasses.map((name) => ({ class: name, type: 'sink', version }));
  if (!/^false$/i.test(query.get('connectorsOnly')!)) return sinks;
  return [...sinks, ...converters.map((name) => ({ class: name, type: 'converter', version }))];
}

function classNamed(name: string, status: number): string {
  const found = findClass(name);
  if (found) return found;
  throw new RestError(status, `Unknown plugin ${name}. The connectors are ${connectorClasses.join(' and ')}.`);
}

function describe(name: string, definition: SettingDefinition): object {
  const { type, required = false, importance, doc, group } = definition;
  const order =
    Object.values(definitions)
      .filter((other) => other.group === group)
      .indexOf(definition) + 1;
  const about = { name, type, required, default_value: definition.default ?? null, importance, documentation: doc };
  return { ...about, group, width: 'MEDIUM', display_name: name, dependents: [], order };
}

export function definitionsOf({ parts: [plugin] }: Call): object {
  classNamed(plugin!, 404);
  return Object.entries(definitions).map(([name, definition]) => describe(name, definition));
}

export async function validate(worker: Worker, { parts: [plugin], body }: Call): Promise<object> {
  const config = flatConfigOf(await body());
  const className = classNamed(plugin!, 400);
  const given = config['connector.class'];
  if (given === undefined) throw new RestError(400, 'Connector config contains no connector type');
  if (findClass(given.trim()) !== className)
    throw new RestError(400, `Included connector type ${given} does not match request type ${plugin}`);
  const problems = problemsOf(worker, config, await existingTopics(worker));
  const configs = [...new Set([...Object.keys(definitions), ...problems.keys()])].map((name) => {
    const definition = definitions[name];
    const text = config[name] ?? definition?.default ?? null;
    return {
      definition: definition ? describe(name, definition) : null,
      value: {
        name,
        value: text !== null && (definition?.type ?? 'PASSWORD') === 'PASSWORD' ? '[hidden]' : text,
        recommended_values: definition?.recommended ?? [],
        errors: problems.get(name) ?? [],
        visible: true,
      },
    };
  });
  const groups = [...new Set(Object.values(definitions).map(({ group }) => group))];
  return { name: className, error_count: [...problems.values()].flat().length, groups, configs };
}
