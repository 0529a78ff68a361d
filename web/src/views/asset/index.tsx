import type { JSX } from 'preact';
import type { AssetDetails } from '../../../../src/client/index.js';
import { route } from '../../data/api.js';
import { links } from '../../data/location.js';
import { usePermission } from '../../data/permission.js';
import { useResource } from '../../data/resource.js';
import { type Namespace, useInfo } from '../../data/session.js';
import { count } from '../../format.js';
import { Docs, Tags } from '../../parts/docs.js';
import { Facts, Head, JsonText, Panel, ProblemList, Scroll, TemporalLink } from '../../parts/layout.js';
import { Loaded } from '../../parts/loaded.js';
import { Badge, staleState } from '../../parts/state.js';
import { When } from '../../parts/time.js';
import { RangePicker } from '../../plot/range.js';
import { Failing } from './checks.js';
import { Events } from './events.js';
import { Freshness } from './freshness.js';
import { Lineage } from './lineage.js';
import { Plots } from './plots.js';
import { Publish } from './publish.js';
import { Rejects } from './rejects.js';
import { WatcherPanel } from './watcher.js';

export function AssetView({
  name,
  query,
  namespace,
}: {
  name: string;
  query: URLSearchParams;
  namespace: Namespace;
}): JSX.Element {
  const found = useResource<AssetDetails>(route`/assets/${name}`);
  const asset = found.data;
  const { allowed } = usePermission();
  return (
    <>
      <Head
        title={asset?.name ?? name}
        above={asset?.kind === 'alias' ? 'Alias' : 'Asset'}
        badges={asset && <Stale asset={asset} />}
        below={
          asset && (
            <>
              {asset.uri !== asset.name && <code>{asset.uri}</code>}
              <a href={links.graph({ focus: asset.workflowId })}>Show in the graph</a>
              <TemporalLink workflowId={asset.workflowId} />
            </>
          )
        }
      />
      <Loaded from={found} what="this asset">
        {(loaded) => (
          <div class="columns">
            <div class="stack">
              <Failing name={name} asset={loaded} />
              {loaded.events > 0 && <RangePicker query={query} />}
              {loaded.events > 0 && <Plots name={name} asset={loaded} query={query} />}
              <Events name={name} asset={loaded} query={query} />
              {namespace.watchers.data
                ?.filter(({ assets }) => loaded.kind === 'asset' && assets.includes(loaded.uri))
                .map((watcher) => (
                  <WatcherPanel key={`${watcher.project} ${watcher.name}`} watcher={watcher} asset={loaded.uri} />
                ))}
              {loaded.rejected > 0 && <Rejects name={name} />}
              <ProblemList problems={loaded.problems} />
            </div>
            <div class="stack">
              <Freshness asset={loaded} />
              <About asset={loaded} namespace={namespace} />
              <Docs text={loaded.docs} />
              <Lineage asset={loaded} overview={namespace.overview.data} />
              {loaded.kind === 'asset' && allowed && <Publish asset={loaded} />}
            </div>
          </div>
        )}
      </Loaded>
    </>
  );
}

/** On a phone the panel that says an asset is stale lies below its events. */
function Stale({ asset }: { asset: AssetDetails }): JSX.Element | null {
  const overdue = asset.freshness?.filter(({ state }) => state === 'stale') ?? [];
  const worst = overdue.find(({ severity }) => severity === 'error') ?? overdue[0];
  return worst ? <Badge state={staleState(worst.severity)} /> : null;
}

function About({ asset, namespace }: { asset: AssetDetails; namespace: Namespace }): JSX.Element {
  const { workflowId, events, lastAt, duplicates, consumers, meta, description, owner, tags } = asset;
  const { reads } = useInfo();
  const producers =
    namespace.overview.data?.edges
      .filter(({ to, kind }) => to === workflowId && !kind)
      .map(({ from }) => from.slice('dag:'.length)) ?? [];
  const dags = (all: { dag: string; behind?: number; error?: string | null }[]): JSX.Element[] => [
    ...all
      .toSorted((a, b) => Number(!a.error) - Number(!b.error))
      .slice(0, 20)
      .map(({ dag, behind, error }) => (
        <span key={dag} class="block">
          <a href={links.dag(dag)}>{dag}</a> {error && `is ${count(behind ?? 0, 'event')} behind: ${error}`}
        </span>
      )),
    ...(all.length > 20
      ? [
          <a key="" href={links.graph({ focus: workflowId })}>
            and {all.length - 20} more
          </a>,
        ]
      : []),
  ];
  const rows = {
    Owner: owner && <a href={links.list('assets', { owner })}>{owner}</a>,
    Tags: tags.length > 0 && <Tags tags={tags} hrefOf={(tag) => links.list('assets', { tag })} />,
    Events: events.toLocaleString('en-US'),
    Changed: lastAt && <When at={lastAt} />,
    Checks: asset.checks && `${count(asset.checks.failed, 'event')} failed, ${asset.checks.warned} had a warning`,
    Duplicates: duplicates > 0 && `${duplicates.toLocaleString('en-US')} absorbed`,
    Producers: producers.length > 0 && dags(producers.map((dag) => ({ dag }))),
    Consumers: consumers.length > 0 ? dags(consumers) : reads ? 'None in your projects' : 'None',
    Meta: Object.keys(meta).length > 0 && <JsonText label="Meta" value={meta} />,
  };
  return (
    <Panel title="About">
      {description && (
        <Scroll label="Description" kind="description">
          {description}
        </Scroll>
      )}
      <Facts rows={rows} />
    </Panel>
  );
}
