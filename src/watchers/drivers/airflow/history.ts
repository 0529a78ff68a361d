import { type AirflowEvent, eventsSince } from '../../../airflow/client/events.js';
import { logTag } from '../../../model/base/ids.js';
import { hash, type JsonObject } from '../../../model/base/json.js';
import { iso } from '../../../model/base/time.js';
import { AssetMatcher, type MirroredAsset } from './assets.js';
import { type Found, PATIENCE } from './follower.js';
import type { Link } from './link.js';

/** An asset has been given Airflow's events since the time `from`, or with `isOwed` is still to get them. */
type Coverage = { from: number; isOwed?: true };

/** How far an interrupted read has come. It counts only for the same debts. */
export type Progress = { debts: string; micros: number };

export const coverageKey = ({ log }: MirroredAsset): string => `mirror:${logTag(log)}`;

/**
 * The events that the shared poll has passed, and that an asset is owed: those since the deploy that added it, or since
 * the time that it asks for.
 */
export class History {
  /** In milliseconds. `to` is left out for a new asset. */
  private readonly debts = new Map<MirroredAsset, { from: number; to?: number }>();
  /** What to store at once, so that the beginning of a new asset does not move with later deploys. */
  readonly beginnings: JsonObject = {};

  constructor(assets: MirroredAsset[], stored: JsonObject, deployedAt: number) {
    for (const asset of assets) {
      const known = stored[coverageKey(asset)] as Coverage | null | undefined;
      const asked = asset.since ?? deployedAt - (asset.back ?? 0);
      const hasAsked = asset.since !== undefined || asset.back !== undefined;
      if (!known) this.beginnings[coverageKey(asset)] = { from: deployedAt, isOwed: true };
      if (!known) this.debts.set(asset, { from: asked });
      else if (known.isOwed) this.debts.set(asset, { from: asset.since ?? known.from - (asset.back ?? 0) });
      else if (hasAsked && asked < known.from) this.debts.set(asset, { from: asked, to: known.from });
    }
  }

  /** What to store when all has been read. */
  get paid(): JsonObject {
    return Object.fromEntries([...this.debts].map(([asset, { from }]) => [coverageKey(asset), { from }]));
  }

  /** Reads up to the timestamp `newest`, where the shared poll goes on. */
  async *read(
    { airflow, calling }: Link,
    newest: number,
    earlier: Progress | undefined,
  ): AsyncGenerator<Found & { assetsOf(event: AirflowEvent): MirroredAsset[]; progress: Progress }> {
    const debts = hash(JSON.stringify([...this.debts].map(([{ log }, range]) => [log, range])), 16);
    const matcher = new AssetMatcher([...this.debts.keys()]);
    const rangeOf = (asset: MirroredAsset): [number, number] => {
      const { from, to } = this.debts.get(asset) as { from: number; to?: number };
      return [Math.max(from, 0) * 1000, to === undefined ? newest : Math.min(to * 1000 - 1, newest)];
    };
    const assetsOf = (event: AirflowEvent): MirroredAsset[] =>
      matcher.of(event).filter((asset) => rangeOf(asset)[0] <= event.micros && event.micros <= rangeOf(asset)[1]);
    let [since, until] = [Number.POSITIVE_INFINITY, 0];
    for (const [from, to] of [...this.debts.keys()].map(rangeOf))
      [since, until] = [Math.min(since, from), Math.max(until, to)];
    if (earlier?.debts === debts) since = earlier.micros;
    if (since > until) return;

    let micros = since;
    for await (const rows of eventsSince(airflow, { ...calling, since, until, patience: PATIENCE / 5 })) {
      const events = rows.filter((row) => row !== null);
      const message = `Airflow cannot list an event after ${iso(Math.floor(micros / 1000))}, because a run that it started there has no start date. It may be that of any asset.`;
      micros = events.at(-1)?.micros ?? micros;
      yield { events, assetsOf, progress: { debts, micros }, ...(rows.includes(null) && { gaps: [{ message }] }) };
    }
  }
}
