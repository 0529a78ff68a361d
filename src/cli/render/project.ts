import type { DeployReport } from '../../client/deploy.js';
import { listOf, plural } from '../../core/words.js';
import { isAlias, type LogId } from '../../model/ids.js';
import { labelOf, outletsOf, type ProjectSpec } from '../../model/spec.js';
import { previewLines, previewOf, type SchedulePreview } from './schedule.js';
import { paragraphs, table } from './text.js';

export interface ProjectSummary {
  project: string;
  dags: { id: string; inputs: string[]; outlets: string[]; tasks: string[]; schedule: SchedulePreview | null }[];
  assets: { kind: 'asset' | 'alias'; name: string; uri: string; hasSchema: boolean }[];
}

export function summaryOf({ name, dags, logs }: ProjectSpec, now: number): ProjectSummary {
  const names = new Map(logs.map((spec) => [spec.log, labelOf(spec)]));
  const named = (ids: LogId[]): string[] => [...new Set(ids)].map((log) => names.get(log) ?? log);
  return {
    project: name,
    dags: dags.map((dag) => ({
      id: dag.id,
      inputs: named(dag.inputs.map(({ log }) => log)),
      outlets: named(outletsOf(dag)),
      tasks: dag.tasks.map(({ id }) => id),
      schedule: previewOf(dag, now),
    })),
    assets: logs.map((spec) => ({
      kind: isAlias(spec.log) ? 'alias' : 'asset',
      name: labelOf(spec),
      uri: spec.uri,
      hasSchema: spec.schema !== undefined,
    })),
  };
}

export function checkLines(file: string, { project, dags, assets }: ProjectSummary): string[] {
  return paragraphs(
    [`${file} is valid: project ${project} has ${plural(dags.length, 'DAG')} and ${plural(assets.length, 'asset')}.`],
    table(
      ['DAG', 'TASKS', 'INPUTS', 'OUTLETS'],
      dags.map(({ id, tasks, inputs, outlets }) => [id, tasks.length, listOf(inputs) || null, listOf(outlets) || null]),
    ),
    table(
      ['ASSET', 'SCHEMA', 'URI'],
      assets.map(({ kind, name, uri, hasSchema }) => [
        name,
        hasSchema ? 'yes' : null,
        kind === 'alias' ? '(an alias)' : uri,
      ]),
    ),
    ...dags.map(({ id, schedule }) => (schedule ? previewLines(id, schedule) : [])),
  );
}

export function deployLines(report: DeployReport): string[] {
  const notes = {
    added: '',
    changed: '',
    retired: '',
    unchanged: '',
    restored: ' (had been stopped; the last state is kept)',
    lost: ' (had gone with the history; begun again from nothing)',
  };
  return Object.entries(notes).flatMap(([outcome, note]) => {
    const ids = report[outcome as keyof typeof notes];
    const shown = outcome === 'unchanged' && ids.length > 6 ? plural(ids.length, 'DAG') : ids.join(', ');
    return ids.length === 0 ? [] : [`  ${outcome.padEnd(9)}  ${shown}${note}`];
  });
}
