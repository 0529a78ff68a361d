import type { AssetEvent, EventFate, Trace } from '../../../client/index.js';
import { describeAirflowOrigin } from '../../../model/assets/origin.js';
import { eventsLines } from '../events.js';
import { paragraphs, prose, shellWord, sparseTable } from '../text.js';
import { tracedChecks } from './checks.js';

const LISTED = 50;

const FATES: Record<EventFate['fate'], string> = {
  taken: 'taken',
  pending: 'pending',
  filtered: 'filtered',
  expired: 'expired',
  discarded: 'discarded',
  undelivered: 'not yet delivered',
  unseen: 'published before the DAG was deployed',
  unknown: 'too old for the DAG to remember',
};

export function traceLines(trace: Trace, name: string = trace.event.asset): string[] {
  const { event, fates } = trace;
  const origin = event.source && 'watcher' in event.source && event.source.airflow;
  const facts = [...(origin ? [`It came from ${describeAirflowOrigin(origin)}.`] : []), ...tracedChecks(trace, name)];
  if (fates.length === 0) return paragraphs(eventsLines([event]), facts, ['No DAG waits for this asset.']);
  // One run can take an event through several inputs.
  const ledTo = new Map(fates.flatMap((fate) => fate.ledTo).map((each) => [traceCommand(each), each]));
  const [follow] = ledTo.keys();
  return paragraphs(
    eventsLines([event]),
    facts,
    sparseTable(fates, {
      DAG: ({ dag }) => dag,
      FATE: ({ fate }) => FATES[fate],
      PARTITION: ({ partition }) => partition,
      RUN: ({ run }) => run,
      'RUN STATE': ({ runState }) => runState ?? null,
      REASON: ({ reason }) => reason && prose(reason),
    }),
    follow ? ['It led to:', ...eventsLines([...ledTo.values()].slice(0, LISTED), { withAsset: true })] : [],
    ledTo.size > LISTED ? [`It led to ${ledTo.size} events in all. --json lists each.`] : [],
    follow ? [`Follow ${ledTo.size === 1 ? 'it' : 'one'} with: ${follow}`] : [],
  );
}

function traceCommand({ asset, seq }: AssetEvent): string {
  return `tidegate trace ${shellWord(asset)} ${seq}`;
}
