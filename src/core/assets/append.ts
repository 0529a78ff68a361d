import { compileSchema, type Draft, type Entry, parseDraft } from '../../model/assets/event.js';
import { invalid, messageOf, show, suggest, within } from '../../model/base/errors.js';
import { isAlias } from '../../model/base/ids.js';
import { isRecord, sizeOf, toStoredJson } from '../../model/base/json.js';
import { parse } from '../../model/base/parse.js';
import { follows, RULES } from '../../model/base/rules.js';
import { parseInstant } from '../../model/base/time.js';
import { logConfigSchema, type Message, reportSchema, SIGNAL, UPDATE } from '../../model/engine/messages.js';
import { addressSchema } from '../../model/runs/waiting.js';
import { checkReadable, handleOrReport, handleSignal, isBadInput, reportProblem } from '../base/problems.js';
import { noteFreshness } from './alerts/freshness.js';
import { withDeclaredChecks } from './checks.js';
import { newHealth, updateHealth } from './health.js';
import { noteLateness } from './late-events.js';
import { offerToListeners, removeListeners } from './listeners.js';
import { keepReject } from './rejects.js';
import { recordId } from './seen-ids.js';
import { configureLog, type LogState } from './state.js';

const KEPT_OFFERS = 50;

function checkDraft(state: LogState, value: unknown): Draft {
  checkReadable(value);
  const draft = parseDraft(value, compileSchema(state.spec.schema), toStoredJson);
  if (isAlias(state.spec.log)) {
    if (!draft.asset) throw invalid('an event reaches an alias only from a task that names its asset.');
  } else delete draft.asset;
  return draft;
}

/** Appends all of a batch, or throws and appends none. Gives each event's seq, or null for a repeat of an id. */
export function appendBatch(state: LogState, batch: unknown, now: number): (number | null)[] {
  if (!Array.isArray(batch)) throw invalid(`expected a list of events, got ${show(batch)}.`);
  const drafts = batch.map((value, i) => within(`event ${i + 1}`, () => checkDraft(state, value)));
  return append(state, drafts, now);
}

function append(state: LogState, drafts: Draft[], now: number): (number | null)[] {
  return drafts.map((draft) => {
    if (draft.id !== undefined && !recordId(state.seen, draft.id, now)) {
      state.duplicates++;
      return null;
    }
    return addEntry(state, withDeclaredChecks(draft, state.spec.checks, state.spec.uri), now);
  });
}

/** Gives an event its seq. */
export function addEntry(state: LogState, draft: Draft & Pick<Entry, 'released'>, now: number): number {
  const seq = state.head + 1;
  // A producer's fast clock must not date an event in the future, where it would outlive its time rules.
  const at = draft.at === undefined ? now : Math.max(0, Math.min(parseInstant(draft.at), now));
  const entry: Entry = { ...draft, id: draft.id ?? `signal-${state.epoch}-${seq}`, seq, at };
  const size = sizeOf(entry);
  noteFreshness(state, entry, draft.at !== undefined);
  state.late = noteLateness(state.late, seq, at, state.newest);
  state.head = seq;
  state.tail.push(entry);
  state.sizes.push(size);
  state.tailBytes += size;
  state.newest = Math.max(state.newest, at);
  if (entry.step) state.lastStep = seq;
  if (entry.checks) state.health ??= newHealth();
  if (state.health) updateHealth(state.health, entry);
  if (state.listeners.length > 0) offerToListeners(state, entry);
  return seq;
}

/**
 * A publish can arrive both as an update and as a signal. Its events' ids would stop the second copy anyway, but that copy
 * would count as the producer's duplicates, and its bad events would be rejected twice.
 */
function isNewOffer(state: LogState, offer: string): boolean {
  state.offers ??= [];
  if (state.offers.includes(offer)) return false;
  if (state.offers.push(offer) > KEPT_OFFERS) state.offers.shift();
  return true;
}

/** Handles any signal, however malformed, and returns how many events it looked at. */
export function handleLogSignal(state: LogState, { name, body, offer }: Message, now: number, rules = RULES): number {
  if (offer !== undefined && !isNewOffer(state, offer)) return 0;
  const values: unknown[] = Array.isArray(body) ? body : [body ?? {}];
  // Temporal has told the sender that the signal is durable, so what cannot be logged is kept for an operator.
  const keeping = (kept: unknown[], work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (isBadInput(error) && follows(rules, 'keptRejects'))
        for (const value of kept) keepReject(state, value, messageOf(error), now);
      throw error;
    }
  };
  if (name === SIGNAL.publish) {
    for (const value of values) {
      const what = isRecord(value) && value.id !== undefined ? `event ${show(value.id)}` : 'an event';
      handleOrReport(state.problems, what, now, () =>
        keeping([value], () => append(state, [checkDraft(state, value)], now)),
      );
    }
    return values.length;
  }
  handleSignal(state.problems, { name, body }, now, () => {
    if (name === SIGNAL.leave) return removeListeners(state, [parse(addressSchema(), body, 'its input')]);
    if (name === SIGNAL.report)
      return reportProblem(state.problems, parse(reportSchema(), body, 'its input').message, now);
    if (name !== SIGNAL.configure) {
      const isSlip = suggest(name, [SIGNAL.publish, UPDATE.append]) !== '';
      return keeping(isSlip ? values : [], () => {
        throw invalid(`a log has no such signal.${suggest(name, [SIGNAL.publish])}`);
      });
    }
    const config = parse(logConfigSchema(), body, 'its input');
    if (config.spec.log !== state.spec.log) throw invalid(`it is meant for ${show(config.spec.log)}.`);
    compileSchema(config.spec.schema);
    configureLog(state, config, now);
  });
  return 1;
}
