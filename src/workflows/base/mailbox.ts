import {
  allHandlersFinished,
  CancellationScope,
  condition,
  currentUpdateInfo,
  defineQuery,
  defineSignal,
  defineUpdate,
  makeContinueAsNewFunc,
  patched,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { answerOnce, answersToCarry } from '../../core/base/repeated-updates.js';
import { type Inflow, isLight, SHORT_TASK_TIMEOUT } from '../../core/base/task-timeout.js';
import { TidegateError } from '../../model/base/errors.js';
import { RULES } from '../../model/base/rules.js';
import { DAY, SECOND } from '../../model/base/time.js';
import {
  type Generation,
  type GivenAnswer,
  type Message,
  type Offered,
  QUERY,
  type Salvage,
  type Snapshot,
} from '../../model/engine/messages.js';
import { recover, salvage } from './activities.js';
import { refusing } from './handlers.js';
import { isResetRun, wasReset } from './reset.js';

const MAX_HISTORY_EVENTS = 2000;
const MAX_HISTORY_BYTES = 8 * 1024 * 1024;
/** A pool or a poll takes new rules at continue-as-new, so no generation lives longer than this. */
const MAX_AGE = 7 * DAY;
/** A worker holds about 1 KB for each event of each cached history, so thousands of them must stay this short. */
const SHORT_HISTORY_EVENTS = 150;
/** Keeps the passage apart from the event that caused it, and spares a busy workflow one at every few turns. */
const GRACE = 25 * SECOND;

/** Fails the workflow task, which leaves the workflow to a worker that is new enough. */
export function checkRules(rules: number): void {
  if (rules > RULES)
    throw new Error(`this workflow follows rules ${rules}, and this worker knows only ${RULES}. Upgrade it.`);
}

/** A state that was rewound lacks events that a reader is owed. Clients ask again, and so reach the next generation. */
function stopAnswering(): void {
  for (const name of Object.values(QUERY)) setHandler(defineQuery(name), undefined);
}

/**
 * What the long-lived workflows share: one ordered inbox for signals and updates, which handlers only add to, and the passage
 * from one generation to the next.
 */
export class Mailbox<State, First> {
  private readonly items: (Message | (() => void))[] = [];
  private next = 0;
  private handled = 0;
  private updates = 0;
  private turns = 0;
  private salvage: Salvage[];
  private readonly answers: GivenAnswer[];
  private readonly firstSize = workflowInfo().historySize;
  /** The version of the rules that the workflow follows. */
  rules: number;
  private outgrownAt = Number.POSITIVE_INFINITY;

  /** `signals` names the ones that people may send, with a description for Temporal Web. */
  constructor(
    private readonly generation: Generation<State, First>,
    signals: Record<string, string>,
  ) {
    checkRules(generation.rules);
    this.rules = generation.rules;
    this.salvage = generation.salvage ?? [];
    this.answers = generation.answers ?? [];
    // The default handler goes first: it gets the signals that are already waiting in order, whatever their names.
    setDefaultSignalHandler((name, body, mark) => this.receive(name, body, mark));
    for (const [name, description] of Object.entries(signals)) {
      setHandler(defineSignal<[unknown, unknown]>(name), (body, mark) => this.receive(name, body, mark), {
        description,
      });
    }
    if (isResetRun()) void CancellationScope.nonCancellable(() => condition(wasReset)).then(stopAnswering);
  }

  private receive(name: string, body: unknown, mark: unknown): void {
    const offer = (mark as Partial<Offered> | null | undefined)?.tidegateOffer;
    this.items.push({ name, body, ...(typeof offer === 'string' && { offer }) });
  }

  /**
   * Moves on to this worker's rules, without waiting for the next generation. A marker in the history tells a replay where
   * that happened, so call it at the same point of each turn.
   */
  takeNewRules(): number {
    while (this.rules < RULES && patched(`rules-${this.rules + 1}`)) this.rules++;
    return this.rules;
  }

  /** The state that this generation inherits, if there is any. */
  async inherited(): Promise<State | undefined> {
    if (!this.generation.recover) return this.generation.state;
    const snapshot = await recover(this.generation.recover);
    checkRules(snapshot.rules ?? RULES);
    this.salvage = [...snapshot.salvage, ...this.salvage];
    return snapshot.state as State | undefined;
  }

  /** Lets a successor take over `state`, should this run be terminated. */
  offer(state: () => State): void {
    setHandler(defineQuery<Snapshot<State>>(QUERY.snapshot), () => ({
      rules: this.rules,
      state: state(),
      salvage: [...this.salvage, { runId: workflowInfo().runId, skip: this.handled }],
    }));
  }

  get hasMessages(): boolean {
    return this.next < this.items.length || this.salvage.length > 0 || wasReset();
  }

  /** Handles an update in its turn, and once. If `work` throws, the update is refused. */
  update(name: string, work: (body: unknown) => unknown): void {
    this.repeatableUpdate(name, (body, id) => answerOnce(this.answers, id, () => work(body), Date.now()));
  }

  /** As `update`, for work that recognises a repeat by itself. */
  repeatableUpdate(name: string, work: (body: unknown, id: string) => unknown): void {
    const handle = (body: unknown): Promise<unknown> => {
      const { id } = currentUpdateInfo() as { id: string };
      this.updates++;
      return this.enqueue(() => refusing(() => work(body, id)));
    };
    setHandler(defineUpdate<unknown, [unknown]>(name), handle, {
      validator: (_body) => refusing(() => this.checkOpen()),
    });
  }

  /** Queues work behind the signals before it. */
  enqueue<T>(work: () => T): Promise<T> {
    return new Promise((resolve, reject) =>
      this.items.push(() => {
        try {
          resolve(work());
        } catch (error) {
          reject(error);
        }
      }),
    );
  }

  /**
   * Handles messages in order for as long as `handle` returns true. Salvaged signals are older, so they go first.
   * After a reset it handles none, and the caller must undo that before it acts on its state.
   */
  async drain(handle: (message: Message) => boolean): Promise<void> {
    // A salvage copies signals into this history, so a generation that is due leaves the rest to the next.
    const [source, ...later] = this.isDue || wasReset() ? [] : this.salvage;
    this.turns++;
    if (source) {
      const { messages, rest } = await salvage(source);
      for (const message of messages) handle(message);
      this.salvage = rest ? [rest, ...later] : later;
      // A long salvage takes turns with new messages, which must all be handled before the history can be left behind.
      if (!this.isDue) return;
    }
    if (wasReset()) return;
    while (this.next < this.items.length) {
      const item = this.items[this.next++] as Message | (() => void);
      if (typeof item === 'function') item();
      else {
        this.handled++;
        if (!handle(item)) return;
      }
    }
    this.items.length = 0;
    this.next = 0;
  }

  /** Ends a long history soon. That writes the whole state again, so it must first have gained as much as it began with. */
  keepShort(): void {
    const { historyLength, historySize } = workflowInfo();
    if (historyLength > SHORT_HISTORY_EVENTS && historySize > 2 * this.firstSize)
      this.outgrownAt = Math.min(this.outgrownAt, Date.now());
  }

  get expiresAt(): number {
    return Math.min(workflowInfo().runStartTime.getTime() + MAX_AGE, this.outgrownAt + GRACE);
  }

  get isDue(): boolean {
    const { historyLength, historySize, continueAsNewSuggested, taskTimeoutMs } = workflowInfo();
    return (
      this.turns > (this.generation.turns ?? Number.POSITIVE_INFINITY) ||
      historyLength > MAX_HISTORY_EVENTS ||
      historySize > MAX_HISTORY_BYTES ||
      continueAsNewSuggested ||
      (taskTimeoutMs === SHORT_TASK_TIMEOUT && !isLight({ historyLength, historySize })) ||
      Date.now() >= this.expiresAt
    );
  }

  /** Turns an update away while the generation ends, so that a steady stream of them cannot keep it open. */
  private checkOpen(): void {
    if (this.isDue) throw new TidegateError('busy', 'the workflow is continuing as new. Try again.');
  }

  get isEmpty(): boolean {
    return this.next === this.items.length && allHandlersFinished();
  }

  get inflow(): Inflow {
    return { messages: this.handled + this.updates, age: Date.now() - workflowInfo().runStartTime.getTime() };
  }

  /** With no `taskTimeout`, the next generation keeps this one's. */
  continueWith(state: State, taskTimeout?: number): Promise<never> {
    const { salvage } = this;
    const answers = answersToCarry(this.answers, Date.now());
    const next = { state, ...(salvage.length > 0 && { salvage }), ...(answers.length > 0 && { answers }) };
    return this.continueAs(next, taskTimeout);
  }

  /** A reset forgets what others have already seen, so the next generation goes on from the state before it. */
  undoReset(first: First): Promise<never> {
    stopAnswering();
    return this.continueAs({ first, recover: { runId: workflowInfo().runId, reset: true } });
  }

  private continueAs(next: Partial<Generation<State, First>>, workflowTaskTimeout?: number): Promise<never> {
    return makeContinueAsNewFunc({ workflowTaskTimeout })({ rules: RULES, turns: this.generation.turns, ...next });
  }
}
