import { describeLog } from '../../core/assets/state.js';
import { saveTaskState, writeAllowance } from '../../core/runs/attempts.js';
import { nodeUseOf, recordNodes } from '../../core/runs/node-reports.js';
import type { SensorStart } from '../../core/runs/sensor.js';
import type { RunState } from '../../core/runs/state.js';
import type { TriggerOptions } from '../../model/dags/views.js';
import { type Failed, failed, type Skipped, type TaskInput } from '../../model/runs/attempt.js';
import type { EventRequest, SensorRequest } from '../../model/runs/waiting.js';
import { Attempt } from '../../tasks/attempts/attempt.js';
import type { Backend, Preview } from '../../tasks/attempts/backend.js';
import { reportFailure } from '../../tasks/attempts/failure.js';
import type { Code, TaskHost } from '../../tasks/attempts/host.js';
import type { PdbStops } from '../../tasks/protocol/python.js';
import { type Scope, type Stop, untilStopped } from '../../tasks/scope.js';
import type { MemoryNamespace } from './memory.js';
import type { Transcript } from './transcript.js';

/** The terminal of Python's debugger. */
export interface Pdb {
  stops: PdbStops;
  /** Shows the debugger's output, and gives the next line of input, or null at its end. */
  ask(text: string): Promise<string | null>;
  quit(): void;
}

/** What a test runs its tasks with. */
export interface Bench {
  host: TaskHost;
  code: Code;
  namespace: MemoryNamespace;
  transcript: Transcript;
  /** A debugger may hold the code for any time, so nothing times out. */
  isDebugging: boolean;
  pdb?: Pdb;
}

/** What an attempt has left with a log or a poll, or has asked of another DAG or another system. */
export interface Left {
  listener?: EventRequest;
  poll?: { first: SensorStart; request: SensorRequest };
  trigger?: { dag: string } & TriggerOptions;
  remote?: Preview;
}

/** `stack` is that of the user's code, if that threw the error. */
export type TestFailure = Failed & { stack?: string };

/** Runs the real code of an attempt, or of a sensor's check, with memory in Temporal's place. It throws if it is stopped. */
export async function runCode<Output>(
  bench: Bench,
  state: RunState,
  input: TaskInput & { shared?: boolean },
  stop: Stop,
  work: (attempt: Attempt) => Promise<Output>,
): Promise<{ output: Output | Skipped | TestFailure; left: Left }> {
  const { host, code, namespace, transcript, pdb } = bench;
  const log = transcript.writerFor(input);
  const left: Left = {};
  const backend: Backend = {
    isTest: true,
    reader: (id) => namespace.reader(id),
    failures: async (log) =>
      describeLog(namespace.logOf(namespace.catalog.logs.get(log) ?? { log, uri: log })).failing ?? [],
    runCounts: async () => ({ ended: 0, active: 1 }),
    assetState: (asset) => namespace.assetState(asset),
    publish: async (emission) => namespace.publish(emission),
    saveTaskState: async (saved) => saveTaskState(state, saved),
    writeAllowance: async () => writeAllowance(state),
    nodes: { use: async () => nodeUseOf(state), send: async (batch) => recordNodes(state, batch) },
    checkDeployed: async (check) => check(namespace.catalog),
    async listen(_log, request) {
      left.listener = request;
      return true;
    },
    async joinPoll(_poll, first, request) {
      left.poll = { first, request };
    },
    preview(preview) {
      left.remote = preview;
    },
    async trigger(dag, options) {
      left.trigger = { dag, ...options, id: undefined };
    },
  };
  let attempt: Attempt | undefined;
  try {
    const output = await untilStopped(stop, input.timeout, (scope) => {
      const startClock = (): void => void (bench.isDebugging || scope.startClock());
      const withPdb = { ...backend, pdb: pdb && pdbFor(bench, pdb, scope) };
      attempt = new Attempt(host, code, input, log, { ...scope, startClock }, withPdb);
      return work(attempt);
    });
    return { output: attempt?.skipped ?? output, left };
  } catch (error) {
    stop.signal.throwIfAborted();
    if (attempt?.skipped && !attempt.signal.aborted) return { output: attempt.skipped, left };
    const { message, ...detail } = await reportFailure(error, attempt, log, stop);
    return { output: { ...failed(message), ...detail }, left };
  } finally {
    await attempt?.nodes?.close(stop.signal);
  }
}

/** From its first prompt on, nothing in the test times out. */
function pdbFor(bench: Bench, { stops, ask, quit }: Pdb, scope: Scope): Backend['pdb'] {
  const prompt = async ({ text }: { text: string }): Promise<string | null> => {
    bench.isDebugging = true;
    scope.stopClock();
    // A task that is being stopped has no time left for a prompt.
    return scope.signal.aborted ? 'continue' : ask(text);
  };
  return {
    stops,
    services: {
      prompt,
      async quit() {
        quit();
        return null;
      },
    },
  };
}
