import { mismatch } from '../../core/dags/inputs/filter.js';
import { endOfAnswer, recordAnswer, toAnswerValue } from '../../core/runs/answers.js';
import { intervalAfter } from '../../core/runs/sensor.js';
import type { Instance, RunState } from '../../core/runs/state.js';
import { isHeldBack } from '../../model/assets/checks.js';
import { toEvent } from '../../model/assets/event.js';
import { messageOf, show } from '../../model/base/errors.js';
import type { Json, JsonObject } from '../../model/base/json.js';
import { iso } from '../../model/base/time.js';
import { type AttemptEnd, type DeferredAction, failed, type TaskOutput } from '../../model/runs/attempt.js';
import type { Emission } from '../../model/runs/run.js';
import type { Question } from '../../model/runs/views.js';
import { callOnce, workerLog } from '../../tasks/attempts/jobs.js';
import { checkOnce } from '../../tasks/attempts/polls.js';
import type { Stop } from '../../tasks/scope.js';
import { Masks } from '../../tasks/secrets/masks.js';
import { type Bench, type Left, runCode } from './attempts.js';
import { type GivenResults, howToGive } from './given-results.js';
import { RESPONDER } from './one-task.js';

/** A task that waits for what other tasks, or the world outside, may yet bring about. */
export interface Wait {
  state: 'waiting';
  /** Why it has not ended, and the remedy. */
  lack: string;
  /** Looks again. Undefined if it waits on. */
  look(stop: Stop): Promise<AttemptEnd | undefined>;
  /** For a sensor: how long until its next check. */
  interval?(): number;
}

/** Does what a run would with the rest of an attempt, as far as that takes no server, no person and no time. */
export class DeferredActions {
  /** What each task would have asked for. */
  readonly requests = new Map<Instance, JsonObject>();
  /** The tasks that a test cannot finish, for want of a fitting result. They fail it whatever follows them. */
  readonly untested = new Set<Instance>();

  constructor(
    private readonly bench: Bench,
    private readonly state: RunState,
    private readonly given: GivenResults,
  ) {}

  async run(instance: Instance, output: TaskOutput, left: Left, stop: Stop): Promise<AttemptEnd | Wait> {
    if (output.state === 'skipped') return output;
    const { emissions } = output;
    const result = this.given.of(instance.node.spec.id, instance.index);
    const action = output.state === 'deferred' ? output.errand : undefined;
    const request = left.trigger
      ? { type: 'trigger' as const, ...left.trigger }
      : (left.remote?.request ?? requestIn(action));
    if (request) this.requests.set(instance, JSON.parse(JSON.stringify(request)));
    if (result !== undefined) {
      if (action?.type === 'question') return this.answer(instance, action.question, result, emissions, stop);
      return { state: 'success', result, emissions };
    }
    if (left.trigger)
      return this.lacking(instance, `it triggers dag ${show(left.trigger.dag)}`, '{"id": "r1", "result": null}');
    if (left.remote) return this.lacking(instance, `it ${left.remote.does}`, left.remote.example);
    if (output.state === 'success') return output;

    const { errand } = output;
    switch (errand.type) {
      case 'time':
        this.bench.transcript.note(instance.id, 'info', `a real run would wait until ${iso(errand.until)}`);
        return { state: 'success', result: iso(errand.until), emissions };
      case 'reply':
        return left.poll
          ? this.poll(instance, left.poll, emissions, stop)
          : listen(this.bench, errand, left.listener as NonNullable<Left['listener']>, emissions);
      case 'question': {
        const { kind, subject, options = [] } = errand.question;
        const example = kind === 'approval' ? 'true' : kind === 'choice' ? show(options[0]) : '{...}';
        return this.lacking(instance, `it asks a person ${show(subject)}`, example, 'answer');
      }
      case 'signal':
        return this.lacking(instance, `it signals the workflow ${show(errand.workflowId)}`, 'null');
      default:
        return this.lacking(
          instance,
          `it starts the ${errand.type} ${show('name' in errand ? errand.name : errand.id)}`,
          '...',
        );
    }
  }

  /** Fails a task over the test's own input, which no retry can mend. */
  refuse(instance: Instance, message: string): AttemptEnd {
    this.untested.add(instance);
    this.bench.transcript.note(instance.id, 'error', `task failed: ${message}`);
    return failed(new Masks().text(message), 'fail');
  }

  private lacking(instance: Instance, what: string, example: string, noun = 'result'): AttemptEnd {
    return this.refuse(
      instance,
      `${what}, which a test does not do. Give its ${noun} with ${howToGive([[instance.id, example]])}.`,
    );
  }

  private async answer(
    instance: Instance,
    question: Question,
    given: Json,
    emissions: Emission[],
    stop: Stop,
  ): Promise<AttemptEnd> {
    const { host, code } = this.bench;
    const task = instance.node.spec.id;
    const setting = {
      host,
      project: code.project,
      lane: 'callback' as const,
      log: workerLog(host.logger, new Masks()),
    };
    try {
      const params = { dag: this.state.run.dag, task, value: toAnswerValue(question, given) };
      const value = await callOnce(setting, { ...stop, timeout: undefined }, 'answer', params);
      instance.asked = { question, at: Date.now() };
      return endOfAnswer(
        question,
        recordAnswer(instance, value, { task, value, by: RESPONDER }, Date.now()),
        emissions,
      );
    } catch (error) {
      stop.signal.throwIfAborted();
      return this.refuse(instance, messageOf(error));
    }
  }

  private async poll(
    instance: Instance,
    { first, request }: NonNullable<Left['poll']>,
    emissions: Emission[],
    stop: Stop,
  ): Promise<AttemptEnd | Wait> {
    const { shared } = first.check;
    let checks = shared ? 0 : 1;
    const look: Wait['look'] = async (each) => {
      const input = { ...first.check, state: instance.saved, timeout: instance.node.spec.timeout };
      const { output } = await runCode(this.bench, this.state, input, each, (attempt) => checkOnce(attempt, shared));
      checks++;
      if (output.state === 'pending') return undefined;
      return output.state === 'success' ? { ...output, emissions: output.emissions ?? emissions } : output;
    };
    const remedy = `Give its result with ${howToGive([[instance.id, 'true']])}, or more time with --sensor-timeout.`;
    const lack = `its check has found nothing, and the test waits no longer. ${remedy}`;
    const wait: Wait = { state: 'waiting', lack, look, interval: () => intervalAfter(request, checks - 1) };
    // A sensor with a key leaves even its first check to the poll.
    return (shared && (await look(stop))) || wait;
  }
}

function requestIn(action: DeferredAction | undefined): object | undefined {
  if (action?.type === 'question') return { type: action.type, ...action.question };
  return action && 'args' in action ? action : undefined;
}

function listen(
  { namespace }: Bench,
  { from: log, what }: Extract<DeferredAction, { type: 'reply' }>,
  { where, from, after, unchecked }: NonNullable<Left['listener']>,
  emissions: Emission[],
): Wait {
  const { tail, spec } = namespace.logOf({ log, uri: log });
  let seen = after;
  return {
    state: 'waiting',
    lack: `it waits for ${what}, and none has come. Add one to --events, with "triggering": false.`,
    async look() {
      const fresh = tail.slice(seen).filter((entry) => entry.at >= from && (unchecked || !isHeldBack(entry)));
      seen = tail.length;
      const event = fresh.map((entry) => toEvent(entry, spec.uri)).find((each) => mismatch(where, each) === null);
      return event && { state: 'success', result: event as unknown as Json, emissions };
    },
  };
}
