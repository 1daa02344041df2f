import type { SinkSettings } from '../settings.js';
import { avroConverter } from './avro.js';
import type { Converter } from './converter.js';
import { JsonConverter } from './json.js';
import { Registry } from './registry.js';
import { convertString } from './string.js';

/** Gives each topic its converter. */
export function createConverters(settings: SinkSettings): (topic: string) => Converter {
  switch (settings['value.converter']) {
    case 'String':
      return () => convertString;
    case 'Json':
      return () => {
        const json = new JsonConverter(settings['value.converter.replace.null.with.default']);
        if (settings['value.converter.schemas.enable']) return (value) => json.withSchema(value);
        return (value) => json.withoutSchema(value);
      };
    case 'Avro': {
      const urls = settings['value.converter.schema.registry.url']!;
      const registry = new Registry(urls, settings['value.converter.basic.auth.user.info']);
      return (topic) => avroConverter(registry, topic);
    }
  }
}
