import { summaryOfDag } from '../../core/dags/explain/summary.js';
import { isDagUntroubled } from '../../core/dags/explain/trouble.js';
import type { DagState } from '../../core/dags/state.js';
import { describeUnresolved, SUMMARISED_RUNS } from '../../core/dags/unresolved/describe.js';
import { countUnresolved } from '../../core/dags/unresolved/list.js';
import { forLists } from '../../core/lists/summaries.js';
import { follows } from '../../model/base/rules.js';
import type { Why } from '../../model/dags/views.js';
import { QUERY } from '../../model/engine/messages.js';
import type { SummaryUpdate, UnresolvedReply } from '../../model/engine/overview.js';
import type { Jobs } from '../base/concurrency.js';
import { answerQuery } from '../base/handlers.js';
import { SummaryReporter } from '../base/telemetry.js';
import { TroublePoster } from '../base/trouble.js';

/**
 * Reports a DAG's summary. A worker that is killed loses the last few, and an idle DAG sends no more. A failure would then
 * stay hidden, so a summary in which the failures have changed is also sent by an activity.
 */
export class DagSummary {
  private readonly reporter = new SummaryReporter();
  private readonly poster: TroublePoster;

  constructor(
    private readonly state: DagState,
    jobs: Jobs<string>,
  ) {
    this.poster = new TroublePoster(state, jobs);
    const reply = (): UnresolvedReply => ({ ...describeUnresolved(state), summary: this.reporter.latest });
    answerQuery(QUERY.unresolved, reply, 'Its failed runs that nobody has repaired or dismissed');
  }

  report(why: Why): void {
    const { state, reporter } = this;
    const failures = countUnresolved(state) > 0 ? describeUnresolved(state, SUMMARISED_RUNS) : undefined;
    const { unresolved, rules } = state;
    const glance = summaryOfDag(state, why);
    const isUntroubled = follows(rules, 'postedTrouble') && isDagUntroubled(state, glance, why);
    reporter.report({ ...glance, ...forLists(state) }, isUntroubled, failures);
    const { version, posted } = unresolved;
    const markPosted = (): void => {
      unresolved.posted = version;
    };
    const isOwed = version !== posted && follows(rules, 'unresolvedFailures');
    this.poster.follow(reporter.latest as SummaryUpdate, isOwed ? markPosted : undefined);
  }
}
