import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { always, untilDone } from './retry.js';

/**
 * Temporal's list of runs, and what their task bodies wrote down.
 * @param {import('@temporalio/client').Client} temporal
 * @param {string} folder
 */
export async function readRecord(temporal, folder) {
  // In this order, every run that is listed as ended has all its notes.
  const runs = await untilDone(() => listRuns(temporal), always);
  const kinds = ['seen', 'bodies', 'failures', 'pulses'];
  const [notes, bodies, failures, pulses] = kinds.map((kind) => readLines(folder, kind));
  return { runs, notes, bodies, failures, pulses };
}

async function listRuns(temporal) {
  const runs = new Map();
  for await (const info of temporal.workflow.list({ query: "WorkflowType = 'tidegateRun'" })) {
    const [, dag, run] = info.workflowId.split(':');
    const [from, to] = [info.startTime.getTime(), info.closeTime?.getTime() ?? Number.POSITIVE_INFINITY];
    // A run that ends between two pages can be on both.
    runs.set(info.runId, { dag, run, status: info.status.name, from, to });
  }
  return [...runs.values()];
}

/**
 * @param {string} folder
 * @param {'seen' | 'bodies' | 'failures' | 'pulses'} kind
 */
export function readLines(folder, kind) {
  const files = readdirSync(folder).filter((name) => name.startsWith(`${kind}-`));
  // A killed process may leave its last line unfinished.
  const lines = files.flatMap((name) => readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1));
  return lines.map((line) => JSON.parse(line));
}
