import { handleDagSignal } from '../../src/core/dag/control.js';
import { markRead, nextRead } from '../../src/core/dag/feeds.js';
import { discard } from '../../src/core/dag/gate.js';
import { decide, markEnded, markStarted, trigger } from '../../src/core/dag/runs.js';
import { toSegments } from '../../src/core/dag/segments.js';
import { newDag } from '../../src/core/dag/state.js';
import { describeDag } from '../../src/core/dag/why.js';
import { appendBatch } from '../../src/core/log/append.js';
import { deliveriesDue, markDelivered } from '../../src/core/log/deliveries.js';
import { readTail } from '../../src/core/log/pages.js';
import { newLog } from '../../src/core/log/state.js';
import { asStep, toEmissions } from '../../src/core/run/emissions.js';
import { asset, dag } from '../../src/index.js';

export const assets = ['a', 'b', 'c'].map((name) => asset(`s3://t/${name}`));
export const copy = (value) => JSON.parse(JSON.stringify(value));
const specOf = (options) => ({ ...dag('d', options, () => {}).spec, project: 'test' });

/** One DAG and its logs, with the network between them in the test's hands. Only this file calls the DAG's core. */
export class Driver {
  now = Date.UTC(2026, 0, 1);
  revision = 1;
  /** Every delivery that a log has made. Each may arrive at any time, any number of times, or never. */
  sent = [];
  /** Each run that has started, with its events as `a1`, `b2` and so on. */
  runs = [];
  /** The events of each task that has emitted. */
  steps = [];

  constructor(options) {
    this.state = newDag({ revision: 1, spec: specOf(options) });
    this.logs = assets.map(({ spec }) => newLog({ revision: 1, spec, subscribers: ['d'] }, this.now));
  }

  get description() {
    return describeDag(this.state);
  }

  publish(log, count = 1) {
    appendBatch(this.logs[log], Array(count).fill({}), ++this.now);
  }

  /** One task emits an event for each entry of `logs`. */
  emit(logs) {
    const writes = logs.map((log) => ({ asset: assets[log].spec, event: {} }));
    const source = { dag: 'up', run: `r${this.steps.length}`, task: 't' };
    const events = asStep(toEmissions(writes, source, ++this.now)).flatMap(({ log, drafts }) =>
      appendBatch(this.logOf(log), drafts, this.now).map((seq) => `${log.at(-1)}${seq}`),
    );
    this.steps.push(events);
  }

  /** A log sends what is due. If it hears no answer, its next delivery overlaps this one. */
  send(log, { answered = true, inline = true } = {}) {
    const groups = deliveriesDue(this.logs[log], 'healthy', this.now);
    if (answered) markDelivered(this.logs[log], groups, [], this.now);
    const deliveries = groups.map(({ delivery }) => copy(inline ? delivery : { ...delivery, entries: undefined }));
    this.sent.push(...deliveries);
    return deliveries[0];
  }

  deliver(delivery) {
    if (delivery) this.signal('deliver', copy(delivery));
  }

  signal(name, body = {}) {
    handleDagSignal(this.state, { name, body }, ++this.now);
  }

  deploy(options) {
    this.signal('deploy', { revision: ++this.revision, spec: specOf(options) });
  }

  discard(log) {
    return discard(this.state, assets[log]?.spec.log);
  }

  trigger(id) {
    trigger(this.state, { id }, ++this.now);
  }

  finish(ending = 'success') {
    markEnded(this.state, this.state.active[0]?.id, ending, ++this.now);
  }

  /** One turn of the workflow: a read of at most `limit` events, then a decision. Says whether more is to be read. */
  turn(limit = 1000) {
    const request = nextRead(this.state, this.now);
    if (request) {
      const to = Math.min(request.to, request.from + limit - 1);
      const { entries } = readTail(this.logOf(request.log), { from: request.from, to });
      markRead(this.state, request, { segments: toSegments(entries, request.epoch, request.cuts), to }, this.now);
    }
    decide(this.state, this.now);
    for (const { id, launch } of this.state.active) {
      if (!launch) continue;
      const events = launch.taken.flatMap(({ log, spans }) =>
        spans.flatMap(({ from, to }) => Array.from({ length: to - from + 1 }, (_, i) => `${log.at(-1)}${from + i}`)),
      );
      this.runs.push({ ...copy(launch), events });
      markStarted(this.state, id);
    }
    return nextRead(this.state, this.now) !== null;
  }

  settle() {
    while (this.turn());
  }

  restore() {
    this.state = copy(this.state);
    this.logs = copy(this.logs);
  }

  logOf(id) {
    return this.logs.find(({ spec }) => spec.log === id);
  }
}
