import { toAirflowAddress } from '../../../airflow/client/address.js';
import { Airflow } from '../../../airflow/client/airflow.js';
import { airflowFailureOf } from '../../../airflow/client/errors.js';
import type { AirflowEvent } from '../../../airflow/client/events.js';
import { show } from '../../../model/base/errors.js';
import type { JsonObject } from '../../../model/base/json.js';
import { MINUTE, SECOND } from '../../../model/base/time.js';
import type { Batch, ReadContext, Watched } from '../../../model/watchers/source.js';
import type { AssetTrouble } from '../../../model/watchers/troubles.js';
import { pause } from '../../waits.js';
import { AssetMatcher, type MirroredAsset, toMirrored } from './assets.js';
import { AssetDirectory } from './directory.js';
import { Follower, presentPosition } from './follower.js';
import { coverageKey, History, type Progress } from './history.js';
import type { Link } from './link.js';
import { type AirflowFields, toMessages } from './messages.js';
import type { Position } from './position.js';
import { Sender, sentKey } from './sender.js';

const INTERVAL = 5 * SECOND;
/** After this, the watcher shows as stalled, and its loop goes on trying. */
const RETRY_FOR = 5 * SECOND;

type Cursor = { position: Position; history?: Progress };
type Batches = AsyncGenerator<Batch<AirflowFields>>;

/** One connection to Airflow: it mirrors the events of all the assets, and sends those of the assets that ask. */
export async function* readAirflow(connection: string, context: ReadContext): Batches {
  const { signal, positions: stored = {} } = context;
  const { deployedAt, logs, ...watched } = context.watched as Watched;
  const assets = watched.assets.map(toMirrored);
  const sending = assets.filter(({ send }) => send);
  const history = new History(assets, stored, deployedAt);
  const sender = new Sender(sending, stored, deployedAt);
  // An asset that is removed and comes back begins anew.
  const kept = new Set([...assets.map(coverageKey), ...sending.map(sentKey)]);
  const dropped = Object.keys(stored).flatMap((key) => (stored[key] === null || kept.has(key) ? [] : [[key, null]]));
  const positions: JsonObject = { ...Object.fromEntries(dropped), ...history.beginnings, ...sender.beginnings };
  if (Object.keys(positions).length > 0) yield { messages: [], positions, isUnconnected: true };

  const address = toAirflowAddress(await context.connectionUrl(connection), `the connection ${show(connection)}`);
  const link: Link = { airflow: new Airflow(address), calling: { signal, retryFor: RETRY_FOR }, logs };
  try {
    const cursor = (structuredClone(context.cursor) as Cursor | undefined) ?? { position: await presentPosition(link) };
    yield* catchUp(link, history, cursor);
    yield* follow(link, assets, new Follower(link, cursor.position), sender);
  } catch (error) {
    await pause(Math.min(airflowFailureOf(error)?.retryAfter ?? 0, 5 * MINUTE), signal);
    throw error;
  }
}

async function* catchUp(link: Link, history: History, { position, history: earlier }: Cursor): Batches {
  for await (const { events, assetsOf, gaps, progress } of history.read(link, position.newest, earlier))
    yield { messages: await toMessages(events, assetsOf, link.logs), cursor: { position, history: progress }, gaps };
  const positions = history.paid;
  if (Object.keys(positions).length > 0) yield { messages: [], cursor: { position }, positions };
}

async function* follow(link: Link, assets: MirroredAsset[], follower: Follower, sender: Sender): Batches {
  const matcher = new AssetMatcher(assets);
  const directory = new AssetDirectory(link, assets);
  const asked = assets.flatMap(({ interval }) => interval ?? []);
  const every = asked.reduce((a, b) => Math.min(a, b), asked.length < assets.length ? INTERVAL : Infinity);
  const cursor = { position: follower.position };
  const assetsOf = (event: AirflowEvent): MirroredAsset[] => {
    const found = matcher.of(event).filter(({ since = 0 }) => event.micros >= since * 1000);
    for (const { log } of found) directory.noteEventOf(log);
    return found;
  };

  for (;;) {
    for await (const { events, gaps } of follower.poll())
      yield { messages: await toMessages(events, assetsOf, link.logs), cursor, gaps };
    await directory.refresh();
    yield* sender.send(link, directory);
    yield { messages: [], cursor, troubles: troublesOf(assets, follower, directory, sender) };
    if (!sender.hasMore) await pause(every, link.calling.signal);
  }
}

function troublesOf(
  assets: MirroredAsset[],
  { unlisted }: Follower,
  directory: AssetDirectory,
  sender: Sender,
): AssetTrouble[] {
  const hidden = `Airflow has an event, perhaps of another asset, that it cannot list while a run that the event started has no start date. Let that run start, or delete it.`;
  const reading = assets.flatMap(({ log }): AssetTrouble[] => {
    const message = directory.troubles.get(log) ?? (unlisted && hidden);
    return message ? [{ log, kind: 'read', message }] : [];
  });
  return [...sender.troubles.map(([log, message]): AssetTrouble => ({ log, kind: 'send', message })), ...reading];
}
