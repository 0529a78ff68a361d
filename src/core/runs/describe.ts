import { clip, messageOf, show } from '../../model/base/errors.js';
import { aliasMark } from '../../model/base/ids.js';
import { type Json, sizeOf } from '../../model/base/json.js';
import { formatBytes, LIMITS } from '../../model/base/limits.js';
import { iso, isoOrNull } from '../../model/base/time.js';
import { roleOf } from '../../model/runs/task-spec.js';
import type { ResultReply, RunProgress, TaskDescription } from '../../model/runs/views.js';
import { plural } from '../base/words.js';
import { endingOf } from './control/ending.js';
import { isAttachable } from './control/remote.js';
import { type Instance, instancesOf, type Node, type RunState, type RunStop, resultOf, tasksNamed } from './state.js';

/** Why the run failed, or null if it did not. */
export function failureOf(state: RunState): string | null {
  const ending = endingOf(state);
  return ending.state === 'failed' ? ending.failure : null;
}

/** The run's result, or that of one of its tasks. */
export function resultIn(state: RunState, task?: string): Json {
  const found = task === undefined ? undefined : (tasksNamed(instancesOf(state), task, state.run.id)[0] as Instance);
  const node: Node | undefined = found?.node ?? state.nodes[state.plan.result ?? -1];
  return (found && found.id === task ? found.result : node && resultOf(node)) ?? null;
}

/** A mapped task's results can add up to more than Temporal sends at once. A query that throws looks like an outage. */
export function sendableResult(state: RunState, task?: string): ResultReply {
  try {
    const result = resultIn(state, task);
    const bytes = sizeOf(result);
    if (bytes <= LIMITS.taskInputBytes) return { result };
    const name = task ?? state.plan.tasks[state.plan.result ?? -1]?.id;
    return {
      error: `the result of task ${show(name)} is ${formatBytes(bytes)}, over the limit of ${formatBytes(LIMITS.taskInputBytes)}. Ask for one item at a time, such as ${show(`${name}[0]`)}.`,
    };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

export function describeRun(state: RunState): RunProgress {
  const { run, plan, emitted, problems } = state;
  const { stop } = state.control;
  // The whole must fit in one of Temporal's payloads.
  const longest = state.instances > LIMITS.tasksPerDag ? 100 : 500;
  return {
    version: plan.version ?? null,
    rerunOf: run.rerun?.of ?? null,
    params: run.params ?? {},
    emitted: [...emitted].slice(0, LIMITS.emitsPerTask),
    taken: run.taken.map(({ log, uri, count, spans }) => ({
      asset: uri,
      ...aliasMark(log),
      count,
      seqs: spans.map(({ from, to }) => [from, to]),
    })),
    tasks: instancesOf(state).map((instance) => describeTask(instance, stop, longest)),
    ...(stop?.cutsShort && { stopped: { cause: stop.cause, reason: stop.reason, at: iso(stop.at) } }),
    problems,
  };
}

/** The worker's clock may differ from Temporal's. */
function startOf({ startedAt, begunAt = 0, endedAt = Number.POSITIVE_INFINITY }: Instance): number | undefined {
  return startedAt === undefined ? undefined : Math.max(startedAt, Math.min(begunAt, endedAt));
}

/** The last error of a task that was stopped between its retries is still worth showing. */
function messageOfStopped({ attempts, message }: Instance, { cause, reason }: RunStop): string | undefined {
  if (cause === 'cancel') return message;
  return `${attempts > 0 ? 'stopped' : 'not started'}: ${reason}${message ? `. Its last error: ${message}` : ''}`;
}

function describeTask(instance: Instance, stop: RunStop | undefined, longest: number): TaskDescription {
  const { id, node, attempts, waitingFor, ranVersion, marked, kept, stopped, nodesIn } = instance;
  const state = stopped ? 'cancelled' : instance.state;
  const message = stopped && stop ? messageOfStopped(instance, stop) : instance.message;
  const answer = instance.asked?.answer;
  return {
    id,
    kind: node.spec.kind ?? 'function',
    ...roleOf(node.spec),
    state,
    attempts,
    startedAt: isoOrNull(startOf(instance)),
    endedAt: isoOrNull(instance.endedAt),
    message: message === undefined ? null : clip(message, longest),
    waitingFor: waitingFor && clip(waitingFor, longest),
    ...(instance.remote?.link && { link: instance.remote.link }),
    ranVersion,
    answer: answer && { by: answer.by, at: answer.at },
    marked,
    kept,
    nodesIn,
  };
}

/** What the first few waiting tasks wait for, a sentence each. One item speaks for a mapped task. */
export function waitsOf(state: RunState, most: number): string[] {
  return [...stopLines(state), ...taskWaits(state, most)];
}

function stopLines({ control: { stop, stopping, working } }: RunState): string[] {
  const [first, ...others] = stopping.size > 0 ? stopping : [...working].filter(({ node }) => node.spec.teardown);
  if (!stop?.cutsShort || !first) return [];
  const tasks = `${show(first.id)}${others.length > 0 ? ` and ${others.length} more` : ''}`;
  return [`${stop.reason}. The run waits for ${stopping.size > 0 ? `task ${tasks} to stop` : `the teardown ${tasks}`}`];
}

function taskWaits({ waiting, waitingHooks }: RunState, most: number): string[] {
  const lines: string[] = [];
  const hooks = waitingHooks.slice(0, most);
  for (const items of waiting.values()) {
    if (lines.length === most) return [...lines, `and ${plural(waiting.size - most, 'more task')}`, ...hooks];
    const { id, waitingFor, remote } = items.values().next().value as Instance;
    const others = items.size > 1 ? ` (one of ${items.size} items that wait)` : '';
    const link = isAttachable(remote) && remote.link ? `: ${remote.link}` : '';
    lines.push(`task ${show(id)} waits for ${waitingFor}${others}${link}`);
  }
  return [...lines, ...hooks];
}
