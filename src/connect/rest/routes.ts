import type { Worker } from '../worker.js';
import * as changes from './changes.js';
import { ok, RestError, type Answer, type Call } from './http.js';
import * as offsets from './offsets.js';
import * as plugins from './plugins.js';
import * as views from './views.js';

type Handler = (worker: Worker, call: Call) => Answer | Promise<Answer>;

/** Shows what any worker has been told before this call. */
function view(show: (worker: Worker, call: Call) => unknown): Handler {
  return async (worker, call) => {
    await worker.connectors.catchUp();
    return ok(await show(worker, call));
  };
}

/** `*` stands for one segment. */
const routes: Record<string, Record<string, Handler>> = {
  '': { GET: (worker) => ok(views.root(worker)) },
  health: { GET: views.health },
  connectors: { GET: view(views.list), POST: changes.create },
  'connectors/*': { GET: view((worker, call) => views.infoOf(views.named(worker, call))), DELETE: changes.remove },
  'connectors/*/config': {
    GET: view((worker, call) => views.named(worker, call).config),
    PUT: changes.putConfig,
    PATCH: changes.patchConfig,
  },
  'connectors/*/status': { GET: view((worker, call) => views.statusOf(worker, views.named(worker, call))) },
  'connectors/*/pause': { PUT: changes.moveTo('PAUSED', 202) },
  'connectors/*/resume': { PUT: changes.moveTo('RUNNING', 202) },
  'connectors/*/stop': { PUT: changes.moveTo('STOPPED', 204) },
  'connectors/*/restart': { POST: changes.restart },
  'connectors/*/tasks': { GET: view(views.tasks) },
  'connectors/*/tasks/*/status': { GET: view(views.taskStatus) },
  'connectors/*/tasks/*/restart': { POST: changes.restartTask },
  'connectors/*/topics': { GET: view(views.topics) },
  'connectors/*/topics/reset': { PUT: changes.resetTopics },
  'connectors/*/offsets': { GET: view(offsets.read), PATCH: view(offsets.alter), DELETE: view(offsets.reset) },
  'connector-plugins': { GET: (_, call) => ok(plugins.list(call)) },
  'connector-plugins/*/config': { GET: (_, call) => ok(plugins.definitionsOf(call)) },
  'connector-plugins/*/config/validate': { PUT: view(plugins.validate) },
};

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new RestError(400, 'The path is not properly percent-encoded.');
  }
}

export function findRoute(method: string, path: string): { handler: Handler; parts: string[] } {
  const segments = path.replace(/^\/|\/$/g, '').split('/');
  for (const [pattern, handlers] of Object.entries(routes)) {
    const expected = pattern.split('/');
    if (expected.length !== segments.length || expected.some((word, at) => word !== '*' && word !== segments[at]))
      continue;
    const handler = handlers[method === 'HEAD' ? 'GET' : method];
    if (!handler) throw new RestError(405, 'HTTP 405 Method Not Allowed', { allow: Object.keys(handlers).join() });
    return { handler, parts: segments.filter((_, at) => expected[at] === '*').map(decode) };
  }
  throw new RestError(404, 'HTTP 404 Not Found');
}
