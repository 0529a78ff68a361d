import { clip } from '../../model/base/errors.js';
import { canonical, sizeOf } from '../../model/base/json.js';
import { BUDGET } from '../../model/base/limits.js';
import { RULES } from '../../model/base/rules.js';
import type { Mark, Rerun } from '../../model/runs/requests.js';
import type { RunInfo } from '../../model/runs/run.js';
import { indexOf, type RunPlan, taskOf } from '../../model/runs/task-spec.js';
import { consentOf } from './approvals.js';
import { marksOf } from './control/marks.js';
import { type Choice, keptWithSetups } from './control/repeats.js';
import { choosable, isStrict, markedAs } from './graph.js';
import { following, type Part, partsOf } from './parts.js';
import { hasEnded, type Instance, instancesOf, type Node, newRun, type RunState, type TaskOutcome } from './state.js';

const STOPPED_ONCE_BEGUN = `it was stopped in an earlier run, and has onWorkerLost: "fail". Check its work, then rerun it or mark it.`;

/** The state of each task of a run, without the results, which can be large. */
export function outcomesOf(run: RunState): TaskOutcome[] {
  return instancesOf(run).map((instance) => {
    const { id, state, follow, marked, derived, message, index, node, nodesIn } = instance;
    const items = index === undefined ? undefined : node.instances.length;
    const digest = index === undefined ? undefined : node.group?.items?.digest;
    const consent = consentOf(run, instance);
    if (mayHaveWorked(instance)) return { id, state: 'failed', items, digest, message: STOPPED_ONCE_BEGUN };
    const outcome = { id, state, follow, marked, derived, items, digest, consent, ...(nodesIn && { nodesIn }) };
    return { ...outcome, message: message && clip(message, 200) };
  });
}

/** Any rerun goes on with the tasks that had not ended. Work that must not repeat has to be asked for, as a failure has. */
function mayHaveWorked({ node: { spec }, state, remote }: Instance): boolean {
  const isAtWork = state === 'running' || (state === 'deferred' && remote !== undefined);
  return spec.onWorkerLost === 'fail' && !spec.waits && isAtWork;
}

export type KeptResult = Pick<TaskOutcome, 'result' | 'numberTypes' | 'held'>;

/** The results of the first of `ids`, as many as fit in one reply. */
export function resultsOf(state: RunState, ids: string[]): KeptResult[] {
  const results = new Map(
    instancesOf(state).map(({ id, result, numberTypes, held }) => [id, { result, numberTypes, held }]),
  );
  const reply: KeptResult[] = [];
  let bytes = 0;
  for (const id of ids) {
    bytes += sizeOf(results.get(id));
    if (bytes > BUDGET.payloadBytes && reply.length > 0) break;
    reply.push(results.get(id) ?? {});
  }
  return reply;
}

export function keepsNothing(rerun: Rerun): boolean {
  return !rerun.failed && rerun.task === undefined && marksOf(rerun).length === 0;
}

/** An outcome means nothing to a task that has since become another kind, or is mapped over something else. */
function identityOf({ spec, source, group }: Node): string {
  const { id, kind, mappedGroup } = spec;
  return canonical([id, kind ?? null, mappedGroup ?? null, source?.spec.id ?? (group ?? spec).map ?? null]);
}

/**
 * The outcomes that a rerun takes over. A task runs again if it was picked, had not ended or is new, and so does all
 * that follows it. A task that never ran is left to its rule once more.
 */
export function toKeep(
  run: RunInfo,
  plan: RunPlan,
  earlier: { plan: RunPlan; outcomes: TaskOutcome[] },
  rules: number = RULES,
): TaskOutcome[] {
  const { failed, task } = run.rerun as Rerun;
  const marks = new Map(marksOf(run.rerun as Rerun).map((mark) => [mark.task, mark]));
  const markOf = ({ id }: TaskOutcome): Mark | undefined => marks.get(id) ?? marks.get(taskOf(id));
  const isNamed = ({ id }: TaskOutcome, name: string | undefined): boolean => name === id || name === taskOf(id);
  const final = new Set(earlier.plan.tasks.filter((spec) => isStrict(rules, spec)).map(({ id }) => id));
  const outcomes = earlier.outcomes.map((each) => {
    const mark = markOf(each);
    if (!mark) return each;
    const { id, items, digest, consent, nodesIn } = each;
    return { id, items, digest, consent, ...(nodesIn && { nodesIn }), ...markedAs(each, mark, final.has(taskOf(id))) };
  });
  const runsAgain = (each: TaskOutcome): boolean =>
    !hasEnded(each) || isNamed(each, task) || (failed === true && each.state === 'failed');

  const known = new Set(newRun(run, earlier.plan, 0).nodes.map(identityOf));
  const choices = outcomes.filter(({ follow }) => follow);
  // A branch whose choice has been renamed would otherwise skip every path.
  const choseWhatIsGone = (node: Node): boolean =>
    choices.some(({ id, follow }) => taskOf(id) === node.spec.id && follow?.some((to) => !choosable(node, to).length));
  const { nodes } = newRun(run, plan, 0);
  const fresh = new Set(nodes.filter((node) => !known.has(identityOf(node)) || choseWhatIsGone(node)));
  const byId = new Map(nodes.map((node) => [node.spec.id, node]));
  const itemless = new Set(outcomes.map(({ id }) => id));
  const choice: Choice = {
    outcomes,
    nodes: byId,
    fresh,
    runsAgain,
    isAsked: (each) => isNamed(each, task),
    isMarked: (each) => markOf(each) !== undefined,
    following: (from) => following(from, itemless),
    keep: (isAfter) =>
      outcomes.flatMap((each) => {
        if (each.derived || runsAgain(each)) return [];
        const node = byId.get(taskOf(each.id));
        if (node && !fresh.has(node) && !isAfter(node, indexOf(each.id))) return [each];
        // A mark stands although what comes before it runs again, and so does not hold its group to the old list.
        return markOf(each) ? [{ ...each, digest: undefined }] : [];
      }),
    newRun: (kept) => newRun(run, plan, 0, kept, { rules }),
  };
  if (plan.tasks.some(({ setup, teardown }) => setup || teardown)) return keptWithSetups(choice);
  const picked = partsOf(byId, outcomes.filter(runsAgain));
  return choice.keep(choice.following([...picked, ...[...fresh].map((node): Part => [node])]));
}
