import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { DeadLetter, ReplayReport, WatcherDescription } from '../../../../src/client/index.js';
import { watcherId } from '../../../../src/model/base/ids.js';
import { post, route, withQuery } from '../../data/api.js';
import { SLOW, usePage } from '../../data/resource.js';
import { count, sentence } from '../../format.js';
import { Action } from '../../parts/action.js';
import { Facts, Panel, TemporalLink } from '../../parts/layout.js';
import { Loaded } from '../../parts/loaded.js';
import { Badge } from '../../parts/state.js';
import { Ago } from '../../parts/time.js';

const PAGE = 10;

export function WatcherPanel({ watcher, asset }: { watcher: WatcherDescription; asset: string }): JSX.Element {
  const { name, state, since, error, worker, lastMessage, lag, messages, passedOver, deadLetters, gaps, lost } =
    watcher;
  const problemOf = (kind: string): string | undefined => {
    const problem = watcher.problems?.find((each) => each.asset === asset && each.kind === kind);
    return problem && sentence(problem.message);
  };
  const rows = {
    State: (
      <>
        <Badge state={state} />{' '}
        {since && (
          <span class="muted">
            (<Ago at={since} />)
          </span>
        )}
      </>
    ),
    Reason: error,
    Problem: problemOf('read'),
    'Not sent': problemOf('send'),
    'Last message': lastMessage ? (
      <>
        <Ago at={lastMessage.at} /> <code class="muted">{lastMessage.id}</code>
      </>
    ) : (
      'None yet'
    ),
    Read: `${count(messages, 'message')}${passedOver > 0 ? `, ${passedOver} passed over` : ''}`,
    Lag: lag !== null && count(lag, 'message'),
    Lost: lost > 0 && count(lost, 'message'),
    Worker: worker,
    'Dead letters': deadLetters === 0 && 'None',
  };
  return (
    <Panel title={`Watcher ${name}`} aside={<TemporalLink workflowId={watcherId('watcher', watcher)} />}>
      <Facts rows={rows} />
      {gaps.length > 0 && <Gaps gaps={gaps} />}
      {deadLetters > 0 && <DeadLetters watcher={watcher} />}
    </Panel>
  );
}

function Gaps({ gaps }: Pick<WatcherDescription, 'gaps'>): JSX.Element {
  return (
    <>
      <div class="row part">
        <h3>Gaps in the last 7 days</h3>
      </div>
      <ul class="list">
        {gaps.toReversed().map(({ at, count: lost, message }) => (
          <li key={`${at} ${message}`}>
            <div class="grow">
              <span class="strong">{lost === null ? 'Messages may be lost' : `${count(lost, 'message')} lost`}</span>{' '}
              <span class="muted">
                <Ago at={at} />
              </span>
              <p>{sentence(message)}</p>
            </div>
          </li>
        ))}
      </ul>
    </>
  );
}

function DeadLetters({ watcher }: { watcher: WatcherDescription }): JSX.Element {
  const about = { project: watcher.project };
  const { project, name, deadLetters, assets } = watcher;
  const [before, setBefore] = useState<number>();
  const path = route`/watchers/${name}/dead-letters`;
  const page = usePage<DeadLetter[]>(withQuery(path, { project, limit: PAGE, before }), SLOW);
  const replay = async (seqs?: number[]): Promise<string> => {
    const report = await post<ReplayReport>(withQuery(`${path}/replay`, { project }), { seqs });
    const { replayed, superseded, failed, errors } = report;
    if (failed > 0) throw new Error(`${replayed} replayed, and ${failed} failed again: ${errors[0]?.error}`);
    const more = superseded ? ` ${superseded} more gave no event, because the file has a newer version.` : '';
    return `Replayed ${count(replayed, 'dead letter')}.${more}`;
  };
  const discard = async (seqs?: number[]): Promise<string> => {
    const { discarded } = await post<{ discarded: number }>(withQuery(`${path}/discard`, { project }), { seqs });
    return `Discarded ${count(discarded, 'dead letter')}.`;
  };
  return (
    <>
      <div class="row part">
        <h3 class="spread">{count(deadLetters, 'dead letter')}</h3>
        <Action
          about={about}
          name="Replay all"
          title={`Replay ${count(deadLetters, 'dead letter')}?`}
          submit={() => replay()}
        >
          <p>Each is read again with the code that is deployed now. Those that fail stay in the list.</p>
        </Action>
        <Action
          about={about}
          name="Discard all"
          danger
          title={`Discard ${count(deadLetters, 'dead letter')}?`}
          submit={() => discard()}
        >
          <p>They will never become events. This cannot be undone.</p>
        </Action>
      </div>
      <Loaded from={page} what="the dead letters">
        {(letters) => (
          <ul class="list">
            {letters.toReversed().map(({ seq, at, id, asset, error, preview }) => (
              <li key={seq}>
                <div class="grow">
                  <span class="strong">{id}</span>{' '}
                  <span class="muted">
                    <Ago at={at} />
                    {assets.length > 1 && `, for ${asset}`}
                  </span>
                  <p>{error}</p>
                  {preview && <code class="clipped">{preview}</code>}
                </div>
                <div class="row">
                  <Action about={about} name="Replay" title="Replay this dead letter?" submit={() => replay([seq])}>
                    <p>{id} is read again with the code that is deployed now. If it fails, it stays in the list.</p>
                  </Action>
                  <Action
                    about={about}
                    name="Discard"
                    danger
                    title="Discard this dead letter?"
                    submit={() => discard([seq])}
                  >
                    <p>{id} will never become an event.</p>
                  </Action>
                </div>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
      {(before || deadLetters > PAGE) && (
        <p class="row more">
          {before && (
            <button type="button" onClick={() => setBefore(undefined)}>
              Newest
            </button>
          )}
          {page.data?.length === PAGE && (
            <button type="button" onClick={() => setBefore(page.data?.[0]?.seq)}>
              Older
            </button>
          )}
        </p>
      )}
    </>
  );
}
