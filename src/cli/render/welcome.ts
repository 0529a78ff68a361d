import type { DevDeployment } from '../../dev/dev.js';
import type { EmbeddedServer } from '../../dev/embedded-server.js';
import { compileSchema } from '../../model/assets/event.js';
import { isAlias } from '../../model/base/ids.js';
import { isRecord, type JsonObject } from '../../model/base/json.js';
import { labelOf, outletsOf, type ProjectSpec } from '../../model/dags/spec.js';
import { deployLines } from './deploy.js';
import { shellWord } from './text.js';

const SAMPLES: Record<string, unknown> = {
  number: 12,
  integer: 12,
  string: 'text',
  boolean: true,
  array: [],
  object: {},
};

export interface Welcome {
  file: string;
  server: EmbeddedServer;
  deployment: DevDeployment;
  /** The address of the HTTP server. */
  url: string;
  metrics?: string;
  dataDir: string;
  /** Flags that lead a command to this server. */
  reach: string[];
}

export function welcomeLines({ file, server, deployment, url, metrics, dataDir, reach }: Welcome): string[] {
  const commands = [firstStep(deployment.project.spec), 'status'].filter((command) => command !== undefined);
  return [
    `Tidegate is ready: ${file} is deployed as project ${deployment.report.project}, and reloads when you save.`,
    ...deployLines(deployment.report, { isDev: true }),
    '',
    `  Tidegate      ${url}`,
    `  Temporal      ${server.address}`,
    `  Temporal Web  ${server.uiUrl}`,
    ...(metrics ? [`  Metrics       ${metrics}/metrics`] : []),
    `  Data          ${dataDir}`,
    '',
    'Try, in another terminal:',
    ...commands.map((command) => `  ${['npx tidegate', command, ...reach].join(' ')}`),
    '',
  ];
}

/** A command that sets the project going: an event for an asset that nothing produces, or else a manual run. */
export function firstStep({ dags, logs, watchers }: ProjectSpec): string | undefined {
  const produced = new Set([...dags.flatMap(outletsOf), ...watchers.flatMap((watcher) => watcher.logs)]);
  const awaited = new Set(dags.flatMap((dag) => dag.inputs.map(({ log }) => log)));
  for (const spec of logs.filter(({ log }) => awaited.has(log) && !produced.has(log) && !isAlias(log))) {
    const extra = sampleOf(spec.schema);
    if (compileSchema(spec.schema)?.safeParse(extra).success === false) continue;
    const flag = Object.keys(extra).length > 0 ? ` --extra ${shellWord(JSON.stringify(extra))}` : '';
    return `publish ${shellWord(labelOf(spec))}${flag}`;
  }
  // The run of a paused DAG would wait, and start when somebody resumes the DAG long afterwards.
  const manual = dags.find(({ condition, startPaused }) => condition === null && !startPaused);
  return manual && `trigger ${shellWord(manual.id)}`;
}

function sampleOf({ required, properties }: JsonObject = {}): Record<string, unknown> {
  if (!Array.isArray(required) || !isRecord(properties)) return {};
  const typeOf = (key: string): string => String((properties[key] as JsonObject | undefined)?.type);
  return Object.fromEntries(required.map(String).map((key) => [key, SAMPLES[typeOf(key)]]));
}
