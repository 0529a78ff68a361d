import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import pMap from 'p-map';
import type { Link } from '../client/link.js';
import type { SealRequest } from '../model/activities.js';
import { ENGINE_QUEUE, pageId } from '../model/ids.js';
import { type Page, QUERY, WORKFLOW } from '../model/messages.js';

/** Fetches full pages from the log by query, so that they are never copied into its history, and stores them. */
export async function seal(link: Link, request: SealRequest, runId: string): Promise<number> {
  let sealed = request.from - 1;
  for (;;) {
    const range = { from: sealed + 1, to: request.to };
    const pages = await link.ask<Page[]>(request.log, QUERY.pages, range, { runId, closed: true });
    const last = pages.at(-1)?.entries.at(-1);
    if (!last) return sealed;
    await pMap(pages, (page) => store(link, request, page), { concurrency: 4 });
    sealed = last.seq;
  }
}

async function store(link: Link, { log, epoch, keep }: SealRequest, page: Page): Promise<void> {
  const [from = 0, to] = [page.entries[0]?.seq, page.entries.at(-1)?.seq];
  try {
    await link.call(() =>
      link.client.workflow.start(WORKFLOW.page, {
        workflowId: pageId(log, epoch, from),
        taskQueue: ENGINE_QUEUE,
        args: [page],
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
