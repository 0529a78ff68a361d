import {
  condition,
  continueAsNew,
  defineQuery,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { newOverview, type OverviewState, storeSummaries, summariesSince } from '../../core/catalog/overview.js';
import { unresolvedIn } from '../../core/lists/unresolved.js';
import { follows, RULES } from '../../model/base/rules.js';
import { type Generation, QUERY, UPDATE } from '../../model/engine/messages.js';
import { type OverviewPosition, summaryUpdatesSchema } from '../../model/engine/overview.js';
import { checkRules } from '../base/mailbox.js';

/** Lets one query show a whole namespace. Workers send it summaries, at most once a second each. */
export async function tidegateBoard({ rules, state }: Generation<OverviewState, never>): Promise<never> {
  checkRules(rules);
  const overview = state ?? newOverview(Date.now());
  const store = (body: unknown): void => storeSummaries(overview, summaryUpdatesSchema().safeParse(body).data ?? []);
  setDefaultSignalHandler((_name, body) => store(body));
  if (follows(rules, 'overviewUpdates')) setHandler(defineUpdate<void, [unknown]>(UPDATE.post), store);
  setHandler(defineQuery<unknown, [OverviewPosition | null]>(QUERY.glance), (since) => summariesSince(overview, since));
  setHandler(defineQuery(QUERY.unresolved), () => unresolvedIn(overview));
  await condition(() => workflowInfo().historyLength > 1000 || workflowInfo().historySize > 4 * 1024 * 1024);
  return continueAsNew<typeof tidegateBoard>({ rules: RULES, state: overview });
}
