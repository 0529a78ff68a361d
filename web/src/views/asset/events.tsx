import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { AssetDescription, AssetEvent, EventRange, Trace } from '../../../../src/client/index.js';
import { describeAirflowOrigin } from '../../../../src/model/assets/origin.js';
import { logName, route, withQuery } from '../../data/api.js';
import { amended, links } from '../../data/location.js';
import { ONCE, SLOW, usePage, useResource } from '../../data/resource.js';
import { useInfo } from '../../data/session.js';
import { absolute, brief, prose } from '../../format.js';
import { Facts, JsonText, Panel } from '../../parts/layout.js';
import { Empty, Loaded } from '../../parts/loaded.js';
import { Badge } from '../../parts/state.js';
import { Ago, At } from '../../parts/time.js';
import { type Range, rangeIn } from '../../plot/range.js';
import { EventChecks, verdictOf } from './checks.js';

const PAGE = 15;

/** A trace asks each DAG that the event reached. */
function paceOf({ fates }: Trace): number {
  return SLOW * Math.max(fates.length / 3, 1);
}

interface Props {
  name: string;
  asset: AssetDescription;
  query: URLSearchParams;
}

export function Events(props: Props): JSX.Element {
  const range = rangeIn(props.query);
  return range ? <InRange {...props} range={range} /> : <Newest {...props} />;
}

function InRange({ name, asset, query, range }: Props & { range: Range }): JSX.Element {
  const before = Number(query.get('before')) || undefined;
  const end = Math.min(before ?? Number.POSITIVE_INFINITY, asset.events + 1);
  const path = withQuery(route`/assets/${name}/event-range`, { ...range, limit: PAGE, before: end });
  const page = usePage<EventRange>(path, ONCE);
  const { cutBy, before: older, expiredUntil } = page.data ?? {};
  return (
    <Panel title="Events" aside="in this range">
      <Loaded from={page} what="the events">
        {({ events }) =>
          events.length === 0 ? (
            <Empty>{cutBy || expiredUntil ? 'No event was found.' : 'No event is in this range.'}</Empty>
          ) : (
            <List name={name} events={events} chosen={Number(query.get('seq'))} dated />
          )
        }
      </Loaded>
      {expiredUntil && (
        <p class="more">Events up to {brief(expiredUntil)} have expired, so some may be missing here.</p>
      )}
      {(before || older) && (
        <nav class="row more" aria-label="Pages of events">
          {before && <Turn before={null}>Newest</Turn>}
          {older && <Turn before={older}>Older</Turn>}
          {cutBy &&
            (cutBy === 'limit' ? 'The range has older events.' : 'The search has paused. Older goes on with it.')}
        </nav>
      )}
    </Panel>
  );
}

function Turn({ before, children }: { before: number | null; children: string }): JSX.Element {
  return (
    <a class="button" href={amended({ before, seq: null })}>
      {children}
    </a>
  );
}

interface ListProps {
  name: string;
  events: AssetEvent[];
  chosen: number;
  /** Gives each event's date and time, and not how long ago that was. */
  dated?: boolean;
}

function List({ name, events, chosen, dated }: ListProps): JSX.Element {
  return (
    <ul class="events">
      {events.toReversed().map((event) => (
        <Event key={event.seq} name={name} event={event} open={event.seq === chosen} dated={dated} />
      ))}
    </ul>
  );
}

function Newest({ name, asset, query }: Props): JSX.Element {
  const seq = Number(query.get('seq'));
  // Newer events must not push the chosen one off the page.
  const before = Number(query.get('before')) || (seq > 0 && seq <= asset.events - PAGE ? seq + 1 : undefined);
  // Events never change, so a page is read again only when the log has grown into it.
  const end = Math.min(before ?? Number.POSITIVE_INFINITY, asset.events + 1);
  const page = usePage<AssetEvent[]>(withQuery(route`/assets/${name}/events`, { limit: PAGE, before: end }), ONCE);
  const [first, last] = [page.data?.[0]?.seq ?? 1, page.data?.at(-1)?.seq ?? end - 1];
  const newer = last + PAGE < asset.events ? last + PAGE + 1 : null;
  return (
    <Panel title="Events" aside={page.data?.length ? `#${first} to #${last}` : undefined}>
      <Loaded from={page} what="the events">
        {(events) =>
          events.length === 0 ? (
            <Empty>
              {before ? (
                'No older event is kept.'
              ) : asset.events > 0 ? (
                'Reading the newest events…'
              ) : (
                <>
                  No events yet. Publish one, here or with <code>tidegate publish</code>.
                </>
              )}
            </Empty>
          ) : (
            <List name={name} events={events} chosen={seq} />
          )
        }
      </Loaded>
      {(before || first > 1) && (
        <nav class="row more" aria-label="Pages of events">
          {before && <Turn before={null}>Newest</Turn>}
          {before && newer && <Turn before={newer}>Newer</Turn>}
          {first > 1 && <Turn before={first}>Older</Turn>}
        </nav>
      )}
    </Panel>
  );
}

function Event({
  name,
  event,
  open,
  dated,
}: {
  name: string;
  event: AssetEvent;
  open: boolean;
  dated?: boolean;
}): JSX.Element {
  const { seq, at, extra, partition } = event;
  const verdict = verdictOf(event);
  const item = useRef<HTMLLIElement>(null);
  // It may have been chosen in the plot, far above.
  useEffect(() => {
    if (open) item.current?.scrollIntoView({ block: 'nearest' });
  }, [open]);
  return (
    <li ref={item}>
      <a class="event" href={amended({ seq: open ? null : seq })} aria-expanded={open}>
        <span class="strong">#{seq}</span>
        {verdict && (
          <span>
            <Badge state={verdict} />
          </span>
        )}
        {partition && <span class="badge quiet">{partition}</span>}
        <code class="clipped grow">{Object.keys(extra).length > 0 ? JSON.stringify(extra) : ''}</code>
        <span class="muted nowrap">{dated ? <At at={at} /> : <Ago at={at} />}</span>
      </a>
      {open && <Detail name={name} event={event} />}
    </li>
  );
}

function Detail({ name, event }: { name: string; event: AssetEvent }): JSX.Element {
  const { id, seq, at, extra, version, source, aliases } = event;
  const trace = useResource<Trace>(route`/assets/${name}/events/${seq}/trace`, paceOf);
  const rows = {
    Id: <code>{id}</code>,
    At: absolute(at),
    Version: version,
    From: !source ? (
      'a producer'
    ) : 'watcher' in source ? (
      source.airflow ? (
        describeAirflowOrigin(source.airflow)
      ) : (
        `the watcher ${source.watcher}`
      )
    ) : (
      <a href={links.run(source.dag, source.run, source.task)}>
        {source.dag} › {source.task}
      </a>
    ),
    Asset: aliases.length > 0 && <a href={links.asset(event.asset)}>{event.asset}</a>,
    Aliases:
      aliases.length > 0 &&
      aliases.map((alias) => (
        <a key={alias} class="block" href={links.asset(logName(alias, true))}>
          {alias}
        </a>
      )),
    Extra: Object.keys(extra).length > 0 && <JsonText label="Extra" value={extra} />,
  };
  const { reads } = useInfo();
  return (
    <div class="detail">
      <Facts rows={rows} />
      <EventChecks name={name} event={event} trace={trace.data} />
      <h3>Trace</h3>
      <Loaded from={trace} what="its trace">
        {({ fates }) =>
          fates.length === 0 ? (
            <Empty>No DAG{reads && ' of your projects'} waits on this asset.</Empty>
          ) : (
            <ul class="list">
              {fates.map((fate, index) => (
                <Fate key={index} fate={fate} />
              ))}
            </ul>
          )
        }
      </Loaded>
    </div>
  );
}

function Fate({ fate: outcome }: { fate: Trace['fates'][number] }): JSX.Element {
  const { dag, fate, run, runState, partition, reason, ledTo } = outcome;
  return (
    <li>
      <Badge state={runState ?? fate} />
      <div class="grow">
        <a class="strong" href={links.dag(dag, partition)}>
          {dag} {partition}
        </a>
        {run && (
          <p>
            taken by <a href={links.run(dag, run)}>{run}</a>
          </p>
        )}
        {reason && <p>{prose(reason)}</p>}
        {ledTo.slice(0, 10).map(({ asset, seq }) => (
          <p key={`${asset} ${seq}`}>
            which led to{' '}
            <a href={links.event(asset, seq)}>
              {asset} #{seq}
            </a>
          </p>
        ))}
        {ledTo.length > 10 && <p>and {ledTo.length - 10} more</p>}
      </div>
    </li>
  );
}
