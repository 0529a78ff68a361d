import { MINUTE, SECOND } from '../../model/base/time.js';

// A worker that dies in a workflow task stalls the workflow until that task times out. But a task that needs longer than
// its timeout is thrown away, and Temporal gives a retry more time only if no signal has come meanwhile. A generation's
// timeout is fixed when it begins, so each one chooses for the next.

/** With the next worker's start, the stall is under 5 s. */
export const SHORT_TASK_TIMEOUT = 4.5 * SECOND;
/** Long enough to replay a full history, or to load a full backlog, on a busy machine. */
export const LONG_TASK_TIMEOUT = 20 * SECOND;

const LIGHT_EVENTS = 500;
const LIGHT_BYTES = 1024 * 1024;
const FEW_MESSAGES = 5;

export interface History {
  historyLength: number;
  historySize: number;
}

/** What a generation took in from senders that go on while no worker is running. `age` is in milliseconds. */
export interface Inflow {
  messages: number;
  age: number;
}

/** Whether a worker can replay it well within the short timeout. */
export function isLight({ historyLength, historySize }: History): boolean {
  return historyLength <= LIGHT_EVENTS && historySize <= LIGHT_BYTES;
}

/** The workflow task timeout for the generation after one with this history. */
export function nextTaskTimeout(history: History, inflow?: Inflow): number {
  // An outage would turn a stream into a backlog, and the stream would then keep its retries from getting more time.
  const isStream = inflow !== undefined && inflow.messages > FEW_MESSAGES + inflow.age / MINUTE;
  return isLight(history) && !isStream ? SHORT_TASK_TIMEOUT : LONG_TASK_TIMEOUT;
}
