import { CancellationScope } from '@temporalio/workflow';
import type { SummaryUpdate } from '../../model/engine/overview.js';
import { postSummary } from './activities.js';
import type { Jobs } from './concurrency.js';

/**
 * `status` passes over a log or a DAG whose summary says that it is untroubled, and a worker that is killed loses its last
 * summaries. So the summary that withdraws that claim is also sent by an activity.
 */
export class TroublePoster {
  /** Whether the claim has been made again since the activity that is under way began. */
  private isClaimedAgain = false;

  constructor(
    private readonly state: { reportedUntroubled?: true },
    private readonly jobs: Pick<Jobs<'post'>, 'has' | 'start'>,
  ) {}

  /** Call it with each summary. `onPosted` gives another reason to post this one. */
  follow(summary: SummaryUpdate, onPosted?: () => void): void {
    const { state, jobs } = this;
    if (summary.untroubled) [state.reportedUntroubled, this.isClaimedAgain] = [true, true];
    const isOwed = onPosted || (state.reportedUntroubled && !summary.untroubled);
    if (!isOwed || jobs.has('post')) return;
    this.isClaimedAgain = summary.untroubled === true;
    jobs.start('post', async () => {
      await CancellationScope.nonCancellable(() => postSummary(summary));
      if (!this.isClaimedAgain) delete state.reportedUntroubled;
      onPosted?.();
    });
  }
}
