import type { JSX } from 'preact';
import type { RunDescription, TaskDescription } from '../../../../src/client/index.js';
import { taskOf } from '../../../../src/model/runs/task-spec.js';
import { amended } from '../../data/location.js';
import { count, lasted } from '../../format.js';
import { Icon } from '../../parts/icon.js';
import { Panel, Scroll } from '../../parts/layout.js';
import { Cell, lookOf } from '../../parts/state.js';
import { useClock } from '../../parts/time.js';

const MOST_ROWS = 300;

function noteOn({ state, attempts, waitingFor, message, answer, marked, kept, ranVersion }: TaskDescription): string {
  return [
    waitingFor && `waits for ${waitingFor}`,
    !marked && message,
    attempts > 1 && count(attempts, 'attempt'),
    answer && (answer.by ? `answered by ${answer.by}` : 'took its default'),
    marked && `marked ${lookOf(state).label}`,
    kept && !marked && 'kept from the earlier run',
    ranVersion && `ran on version ${ranVersion}`,
  ]
    .filter(Boolean)
    .join('; ');
}

export function Gantt({ run, chosen }: { run: RunDescription; chosen: string | null }): JSX.Element | null {
  const start = Date.parse(run.startedAt);
  const now = useClock((time) => (run.endedAt ? Date.parse(run.endedAt) : Math.floor(time / 1000) * 1000));
  if (run.tasks.length === 0) return null;
  // This machine's clock may be behind the server's.
  const end = Math.max(
    now,
    start + 1,
    ...run.tasks.map(({ startedAt, endedAt }) => Date.parse(endedAt ?? startedAt ?? run.startedAt)),
  );
  const share = (at: number): number => (100 * Math.max(at - start, 0)) / (end - start);
  const isChosen = ({ id }: TaskDescription): boolean => id === chosen || taskOf(id) === chosen;
  // The items of a large map must not crowd out what failed, or the tasks after them.
  const urgency = ({ id, state }: TaskDescription): number =>
    id === chosen ? 3 : state === 'failed' ? 2 : Number(taskOf(id) === id || state === 'running');
  const kept = new Set(run.tasks.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, MOST_ROWS));
  const total = lasted(run.startedAt, null, end);
  return (
    <Panel
      title="Timeline"
      aside={kept.size < run.tasks.length ? `${kept.size} of ${run.tasks.length} tasks, over ${total}` : total}
    >
      <Scroll label="Gantt chart" kind="bounded">
        <ul class="gantt">
          {run.tasks
            .filter((task) => kept.has(task))
            .map((task) => {
              const { id, state, startedAt, endedAt, link } = task;
              const [from, to] = [
                share(Date.parse(startedAt ?? run.startedAt)),
                share(endedAt ? Date.parse(endedAt) : end),
              ];
              const note = noteOn(task);
              return (
                <li key={id} class={isChosen(task) ? 'chosen' : ''}>
                  <span class="gantt-name">
                    <Cell
                      state={state}
                      about={id}
                      href={amended({ task: id === chosen ? null : id })}
                      current={id === chosen}
                    />
                    <span title={id}>{id}</span>
                  </span>
                  <span class="track">
                    {startedAt && (
                      <span class={`bar ${lookOf(state).tone}`} style={{ left: `${from}%`, width: `${to - from}%` }} />
                    )}
                  </span>
                  <span class="number muted">{startedAt ? lasted(startedAt, endedAt, end) : ''}</span>
                  {(note || link) && (
                    <small>
                      {note}{' '}
                      {link && (
                        <a class="nowrap" href={link} target="_blank" rel="noreferrer">
                          Open <Icon name="out" />
                        </a>
                      )}
                    </small>
                  )}
                </li>
              );
            })}
        </ul>
      </Scroll>
    </Panel>
  );
}
