import { Fragment, type JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ConditionDescription, Why } from '../../../../src/client/index.js';
import { shownParts, unproducedNotes } from '../../../../src/model/dags/many-inputs.js';
import { logName } from '../../data/api.js';
import { amended, links } from '../../data/location.js';
import type { Resource } from '../../data/resource.js';
import { count, prose, sentence } from '../../format.js';
import { Icon } from '../../parts/icon.js';
import { Panel } from '../../parts/layout.js';
import { Loaded } from '../../parts/loaded.js';
import { Ago } from '../../parts/time.js';
import { Repairs } from './repairs.js';

type Input = Extract<ConditionDescription, { kind: 'input' }>;

/** Holds that the DAG's own workflow cannot know of, and that do not end by themselves. */
const OUTSIDE = ['queue', 'watcher', 'producer', 'stale'];

/** `own` is what the DAG's workflow says, which is fresher. `full` adds what holds up its runs, queues and watchers. */
export function WhyPanel({
  own,
  full,
  partition,
}: {
  own?: Why;
  full: Resource<Why>;
  partition: string | null;
}): JSX.Element {
  const others =
    full.data?.holds.filter(({ kind }) => OUTSIDE.includes(kind) || (kind === 'task' && own?.active.length)) ?? [];
  const missing = new Set(own?.missing);
  const unproduced = full.data?.unproduced?.filter(({ asset }) => missing.has(asset));
  const from = own ? { data: { ...own, holds: [...own.holds, ...others], unproduced } } : full;
  return (
    <Panel
      title={partition ? `Why: ${partition}` : 'Why'}
      aside={partition && <a href={amended({ partition: null })}>The whole DAG</a>}
    >
      <Loaded from={from} what="the reasons">
        {({ dag, summary, condition, holds, partitions, unproduced: notes }) => (
          <div class="padded why">
            <p class="lead">{prose(summary)}</p>
            {condition && (
              <ul class="tree">
                <Part node={condition} />
              </ul>
            )}
            {holds.map((hold) => (
              <Fragment key={hold.message}>
                <p class="hold">
                  <Icon name={OUTSIDE.includes(hold.kind) || (hold.repairs && !hold.until) ? 'alert' : 'clock'} />
                  <span>
                    {sentence(hold.message)}
                    {hold.until && (
                      <>
                        {' '}
                        It ends <Ago at={hold.until} />.
                      </>
                    )}
                  </span>
                </p>
                <Repairs dag={dag} hold={hold} />
              </Fragment>
            ))}
            {[...unproducedNotes({ unproduced: notes }), ...(full.data?.notes ?? [])].map((message) => (
              <p key={message} class="muted">
                {sentence(message)}
              </p>
            ))}
            {partitions && partitions.open > 1 && (
              <>
                <h3>The oldest of {count(partitions.open, 'open partition')}</h3>
                {partitions.oldest.map((each) => (
                  <p key={each.key}>
                    <a href={links.dag(dag, each.key)}>{each.key}</a> <span class="muted">{prose(each.summary)}</span>
                  </p>
                ))}
              </>
            )}
          </div>
        )}
      </Loaded>
    </Panel>
  );
}

function Part({ node }: { node: ConditionDescription }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const mark =
    node.kind === 'input' && node.failing ? (
      <span class="cell bad" role="img" aria-label="failing">
        <Icon name="cross" />
      </span>
    ) : (
      <span class={`cell ${node.met ? 'good' : 'quiet'}`} role="img" aria-label={node.met ? 'met' : 'not met'}>
        <Icon name={node.met ? 'check' : 'ring'} />
      </span>
    );
  if (node.kind === 'input') {
    return (
      <li>
        <div class="twig">
          {mark}
          <span>
            <a class="strong" href={links.asset(logName(node.asset, node.alias))}>
              {node.name}
            </a>{' '}
            <InputStatus input={node} />
          </span>
        </div>
      </li>
    );
  }
  const { shown, rest } = isWhole ? { shown: node.of, rest: undefined } : shownParts(node.of);
  return (
    <li>
      <div class="twig">
        {mark}
        <span>{node.kind === 'atLeast' ? `at least ${node.need}` : node.kind} of</span>
      </div>
      <ul>
        {shown.map((part, index) => (
          <Part key={index} node={part} />
        ))}
        {rest && (
          <li>
            <div class="twig">
              <span class="muted">{rest}</span>
              <button type="button" onClick={() => setWhole(true)}>
                Show all
              </button>
            </div>
          </li>
        )}
      </ul>
    </li>
  );
}

function InputStatus({ input }: { input: Input }): JSX.Element {
  const { pending, newestAt, filter, note, expiresAt, waitedForUntil, keys } = input;
  const gaps = keys?.missing.map(({ from, to }) => (from === to ? from : `${from} to ${to}`)) ?? [];
  return (
    <span class="muted notes">
      {pending > 0 && newestAt ? (
        <span>
          {count(pending, 'event')} pending, the newest <Ago at={newestAt} />
        </span>
      ) : (
        !note && <span>missing</span>
      )}
      {note && <span>{prose(note)}</span>}
      {input.failing && <span>failing a check</span>}
      {input.unchecked && <span>unchecked</span>}
      {keys && (
        <span>
          {keys.present} of {keys.needed} keys in
        </span>
      )}
      {gaps.length > 0 && <Gaps gaps={gaps} />}
      {filter && <span>only where {filter}</span>}
      {expiresAt && (
        <span>
          expires <Ago at={expiresAt} />
        </span>
      )}
      {waitedForUntil && (
        <span>
          given up on <Ago at={waitedForUntil} />
        </span>
      )}
    </span>
  );
}

/** Enough for any day of hours, or any month of days. */
const LISTED_GAPS = 31;

function Gaps({ gaps }: { gaps: string[] }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const shown = isWhole ? gaps : gaps.slice(0, LISTED_GAPS);
  return (
    <span>
      not in: {shown.join(', ')}{' '}
      {shown.length < gaps.length && (
        <button type="button" onClick={() => setWhole(true)}>
          Show {gaps.length - shown.length} more
        </button>
      )}
    </span>
  );
}
