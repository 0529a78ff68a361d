import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import pMap from 'p-map';
import { DEFAULT_KEEP } from '../../core/assets/pages.js';
import { type LogState, lastSealedSeq } from '../../core/assets/state.js';
import { rejectsId } from '../../model/assets/rejects.js';
import { ENGINE_QUEUE, pageId } from '../../model/base/ids.js';
import type { SealRequest } from '../../model/engine/activities.js';
import { type Page, QUERY, WORKFLOW } from '../../model/engine/messages.js';
import type { TemporalConnection } from '../../temporal/connection.js';

/** An answer that has no room for another page has this many, unless single events are larger than a page. */
const FULL_ANSWER = 4;

/** Fetches full pages from the log by query, so that they are never copied into its history, and stores them. */
async function seal(
  temporal: TemporalConnection,
  request: SealRequest,
  runId: string,
  mayLeaveSome = false,
): Promise<number> {
  let sealed = request.from - 1;
  for (;;) {
    const range = { from: sealed + 1, to: request.to };
    const pages = await temporal.ask<Page[]>(request.log, QUERY.pages, range, { runId, closed: true });
    const last = pages.at(-1)?.entries.at(-1);
    if (!last) return sealed;
    await pMap(pages, (page) => store(temporal, request.log, request, page), { concurrency: 4 });
    sealed = last.seq;
    if (mayLeaveSome && pages.length < FULL_ANSWER) return sealed;
  }
}

/** For a live log, which asks again for whatever is left. So an answer that was not full needs no second query. */
export function sealSome(temporal: TemporalConnection, request: SealRequest, runId: string): Promise<number> {
  return seal(temporal, request, runId, true);
}

/** The same for the log's rejected events. Their pages too stay for as long as they are needed. */
export async function sealRejects(
  temporal: TemporalConnection,
  { log, epoch, from }: Pick<SealRequest, 'log' | 'epoch' | 'from'>,
  runId: string,
): Promise<number> {
  for (let sealed = from - 1; ; ) {
    const pages = await temporal.ask<Page[]>(log, QUERY.rejectPages, sealed + 1, { runId, closed: true });
    const last = pages.at(-1)?.entries.at(-1);
    if (!last) return sealed;
    const place = { log, epoch, keep: DEFAULT_KEEP };
    await pMap(pages, (page) => store(temporal, rejectsId(log), place, page), { concurrency: 4 });
    sealed = last.seq;
  }
}

/** Stores the pages that a closed log's snapshot leaves out. */
export async function sealSnapshot(temporal: TemporalConnection, state: LogState, runId: string): Promise<void> {
  const { log, keep = DEFAULT_KEEP } = state.spec;
  await seal(temporal, { log, keep, epoch: state.epoch, from: 1, to: lastSealedSeq(state) + 1 }, runId);
  if (state.rejects) await sealRejects(temporal, { log, epoch: state.epoch, from: 1 }, runId);
}

/** `name` goes into the page's id. */
async function store(
  temporal: TemporalConnection,
  name: string,
  { log, epoch, keep }: Pick<SealRequest, 'log' | 'epoch' | 'keep'>,
  page: Page,
): Promise<void> {
  const [from = 0, to] = [page.entries[0]?.seq, page.entries.at(-1)?.seq];
  const workflowId = pageId(name, epoch, from);
  try {
    await temporal.call(() =>
      temporal.client.workflow.start(WORKFLOW.page, {
        workflowId,
        taskQueue: ENGINE_QUEUE,
        args: [workflowId.startsWith(`page:${log}:`) ? page : { ...page, log }],
        // Until then the workflow stays open, out of retention's reach, and costs no worker anything.
        startDelay: keep,
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        staticSummary: `Events ${from} to ${to}`,
      }),
    );
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
