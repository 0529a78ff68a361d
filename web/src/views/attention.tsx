import type { ComponentChildren, JSX } from 'preact';
import type {
  AssetGlance,
  DagGlance,
  Overview,
  QuestionDescription,
  WatcherDescription,
} from '../../../src/client/index.js';
import { logName } from '../data/api.js';
import { links } from '../data/location.js';
import type { Namespace } from '../data/session.js';
import { count, prose } from '../format.js';
import { Icon } from '../parts/icon.js';
import { Head, Panel } from '../parts/layout.js';
import { Loaded } from '../parts/loaded.js';
import { Question } from '../parts/question.js';
import { Badge, staleState } from '../parts/state.js';
import { Ago } from '../parts/time.js';
import { FailuresPanel, useUnresolved } from './failures/index.js';
import { isStalled } from './graph.js';

const SOON = 24 * 3_600_000;
const LISTED = 100;

type Dag = DagGlance & { name: string };

type StaleAsset = Required<Pick<AssetGlance, 'stale' | 'lastAt'>> & { name: string; uri: string };

/** Errors come before warnings. */
function staleIn(overview: Overview | undefined): StaleAsset[] {
  const assets = (overview?.nodes ?? []).flatMap((node) =>
    node.kind === 'asset' && node.glance?.stale
      ? [{ name: node.name, uri: node.uri, stale: node.glance.stale, lastAt: node.glance.lastAt }]
      : [],
  );
  return assets.sort((a, b) => a.stale.severity.localeCompare(b.stale.severity));
}

type FailingAsset = NonNullable<AssetGlance['failing']> & { name: string; log: string };

function failingIn(overview: Overview | undefined): FailingAsset[] {
  return (overview?.nodes ?? []).flatMap((node) =>
    node.kind !== 'dag' && node.glance?.failing
      ? [{ ...node.glance.failing, name: node.name, log: logName(node.uri, node.kind === 'alias') }]
      : [],
  );
}

function dagsIn(overview: Overview | undefined): Dag[] {
  return (
    overview?.nodes.flatMap((node) =>
      node.kind === 'dag' && node.glance ? [{ ...node.glance, name: node.name }] : [],
    ) ?? []
  );
}

function concerns({ overview, watchers, questions }: Namespace): {
  late: Dag[];
  failing: FailingAsset[];
  held: Dag[];
  stale: StaleAsset[];
  coming: Dag[];
  watchers: WatcherDescription[];
  questions: QuestionDescription[];
} {
  const dags = dagsIn(overview.data);
  const isSoon = ({ coming }: Dag): boolean => coming !== null && Date.parse(coming.at) < Date.now() + SOON;
  return {
    late: dags.filter(({ late }) => late > 0),
    failing: failingIn(overview.data),
    held: dags.filter(({ held }) => held),
    stale: staleIn(overview.data),
    coming: dags.filter(isSoon).sort((a, b) => String(a.coming?.at).localeCompare(String(b.coming?.at))),
    watchers:
      watchers.data?.filter(
        (watcher) => isStalled(watcher) || watcher.deadLetters + watcher.gaps.length > 0 || watcher.problems,
      ) ?? [],
    questions: questions.data ?? [],
  };
}

/** How many things need a person now. What is only coming does not count, nor what a failing asset holds. */
export function countConcerns(namespace: Namespace): number {
  const { coming: _, held: __, ...present } = concerns(namespace);
  const failures = dagsIn(namespace.overview.data).reduce((sum, { unresolved = 0 }) => sum + unresolved, 0);
  return Object.values(present).flat().length + failures;
}

export function AttentionView({ namespace }: { namespace: Namespace }): JSX.Element {
  const { late, failing, held, stale, coming, watchers, questions } = concerns(namespace);
  const isKnown = Object.values(namespace).every(({ data, error }) => data && !error);
  const failures = useUnresolved();
  const isCalm = isKnown && failures.isClear && countConcerns(namespace) === 0;
  return (
    <>
      <Head title="Needs attention" />
      <Loaded from={namespace.overview} what="the DAGs">
        {() => (
          <div class="stack">
            {isCalm && (
              <div class="notice good">
                <Icon name="check" />
                <div>
                  <strong>Nothing needs you</strong>
                  <p>
                    No question is open, nothing is late or stale, no failure is unresolved, and every watcher is
                    reading.
                  </p>
                </div>
              </div>
            )}
            <Loaded from={namespace.questions} what="the questions">
              {() =>
                questions.length > 0 && (
                  <Panel title="Waiting for an answer" aside={tally(questions)}>
                    {questions.slice(0, LISTED).map((question) => (
                      <Question key={`${question.dag} ${question.run} ${question.task}`} question={question} />
                    ))}
                  </Panel>
                )
              }
            </Loaded>
            <FailuresPanel {...failures} />
            <List title="Failing a check" items={failing} show={Failing} />
            <List title="Held by a failing input" items={held} show={Held} />
            <List title="Late" items={late} show={Late} />
            <List title="Stale assets" items={stale} show={Stale} />
            <Loaded from={namespace.watchers} what="the watchers">
              {() => <List title="Watchers" items={watchers} show={Watcher} />}
            </Loaded>
            <List title="Due within a day" items={coming} show={Coming} />
          </div>
        )}
      </Loaded>
    </>
  );
}

function tally({ length }: unknown[]): string | number {
  return length > LISTED ? `the first ${LISTED} of ${length}` : length;
}

function List<T extends { name: string }>({
  title,
  items,
  show,
}: {
  title: string;
  items: T[];
  show(item: T): ComponentChildren;
}): JSX.Element | null {
  if (items.length === 0) return null;
  return (
    <Panel title={title} aside={tally(items)}>
      <ul class="list">
        {items.slice(0, LISTED).map((item) => (
          <li key={`${item.name} ${'project' in item ? item.project : ''}`}>{show(item)}</li>
        ))}
      </ul>
    </Panel>
  );
}

function Line({
  state,
  name,
  href,
  at,
  children,
}: {
  state: string;
  name: string;
  href: string;
  at?: string | null;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <>
      <Badge state={state} />
      <div class="grow">
        <a class="strong" href={href}>
          {name}
        </a>
        <p>{children}</p>
      </div>
      <span class="muted">{at && <Ago at={at} />}</span>
    </>
  );
}

function Late({ name, alert, late }: Dag): JSX.Element {
  return (
    <Line state="late" name={name} href={links.dag(name)} at={alert?.at}>
      {alert && prose(alert.message)} {late > 1 && `${count(late - 1, 'more alert')}. `}
      {alert?.run && <a href={links.run(name, alert.run)}>See the run.</a>}
    </Line>
  );
}

function Failing({ name, log, count: failures, seq, check, since }: FailingAsset): JSX.Element {
  return (
    <Line state="failing" name={name} href={links.asset(log)} at={since}>
      <a href={links.event(log, seq)}>Event #{seq}</a> failed {check}.{' '}
      {failures > 1 && `It has ${count(failures - 1, 'more failure')}.`}
    </Line>
  );
}

function Held({ name, summary }: Dag): JSX.Element {
  return (
    <Line state="held" name={name} href={links.dag(name)}>
      {summary && prose(summary)}
    </Line>
  );
}

function Stale({ name, uri, stale, lastAt }: StaleAsset): JSX.Element {
  return (
    <Line state={staleState(stale.severity)} name={name} href={links.asset(uri)} at={stale.since}>
      {stale.severity === 'warn' && 'This is a warning. '}
      {stale.lastGoodAt ? (
        <>
          Its last good event came <Ago at={stale.lastGoodAt} />.
        </>
      ) : (
        `It has never had ${lastAt ? 'a good' : 'an'} event.`
      )}
    </Line>
  );
}

function Coming({ name, coming, summary, state }: Dag): JSX.Element {
  return (
    <Line state={state} name={name} href={links.dag(name)} at={coming?.at}>
      {coming?.kind === 'expect' ? 'A run must have succeeded by then.' : 'A run must have ended by then.'}{' '}
      {summary && prose(summary)}
    </Line>
  );
}

function Watcher({
  name,
  state,
  error,
  since,
  assets,
  deadLetters,
  gaps,
  problems = [],
}: WatcherDescription): JSX.Element {
  const gap = gaps.at(-1);
  const [problem] = problems;
  return (
    <Line
      state={state === 'watching' ? 'problems' : state}
      name={name}
      href={links.asset(problem?.asset ?? assets[0] ?? '')}
      at={error ? since : gap?.at}
    >
      {error && <span class="block">{error}</span>}
      {problem && (
        <span class="block">
          {problem.asset}: {prose(problem.message)}
          {problems.length > 1 && ` It has ${count(problems.length - 1, 'more problem')} with assets.`}
        </span>
      )}
      {gap && `It found a gap: ${prose(gap.message)}`}{' '}
      {deadLetters > 0 && `It has ${count(deadLetters, 'dead letter')} to replay or discard.`}
    </Line>
  );
}
