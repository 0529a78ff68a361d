import type { Command } from 'commander';
import type { Tidegate } from '../../client/index.js';
import { jsonOption, numberIn } from '../flags/common.js';
import { type ClientFlags, connecting, withClient } from '../flags/connection.js';
import { traceLines } from '../render/assets/trace.js';
import { calendarLines } from '../render/calendar.js';
import { type FullStatus, statusLines } from '../render/status.js';
import { whyLines } from '../render/why.js';
import { answer } from '../terminal/output.js';

export function addInspection(program: Command): void {
  const reading = (name: string): Command => connecting(program.command(name)).addOption(jsonOption());

  reading('status')
    .description('show every DAG, asset, watcher, pool and open question')
    .option('--all', 'list every DAG, asset and input, even if there are hundreds')
    .action(async (flags: ClientFlags & { all?: boolean }) => {
      const brief = !flags.all && !flags.json;
      const status = await withClient(flags, (tidegate) => fullStatus(tidegate, brief));
      answer(flags, status, () => statusLines(status, { brief }));
    });

  reading('why')
    .description('show why a DAG has not run')
    .argument('<dag>', "the DAG's id")
    .option('--partition <key>', 'why this partition has not')
    .action(async (dag: string, flags: ClientFlags & { partition?: string }) => {
      const { partition } = flags;
      answer(flags, await withClient(flags, (tidegate) => tidegate.why(dag, { partition })), whyLines);
    });

  reading('trace')
    .description('show what became of an event in each DAG, and what it led to')
    .argument('<asset>', "an asset's name or URI, or an alias")
    .argument('<seq>', 'the event\'s number, as "events" lists it', (text) =>
      numberIn(text, 'seq', 1, Number.MAX_SAFE_INTEGER),
    )
    .action(async (asset: string, seq: number, flags: ClientFlags) => {
      answer(flags, await withClient(flags, (tidegate) => tidegate.trace(asset, seq)), (trace) =>
        traceLines(trace, asset),
      );
    });

  reading('calendar')
    .description("show a DAG's partitions: waiting, running, done and failed")
    .argument('<dag>', "the DAG's id")
    .option('--from <start>', 'the first key or date (default: the newest keys are shown)')
    .option('--to <end>', 'the last key or date')
    .action(async (dag: string, flags: ClientFlags & { from?: string; to?: string }) => {
      const { from, to } = flags;
      answer(flags, await withClient(flags, (tidegate) => tidegate.calendar(dag, { from, to })), calendarLines);
    });
}

async function fullStatus(tidegate: Tidegate, brief: boolean): Promise<FullStatus> {
  // Questions need the workers of their own projects, and one project's outage must not hide the rest.
  const asking = tidegate.questions().catch(() => null);
  const [status, pools, questions] = await Promise.all([tidegate.status({ brief }), tidegate.pools(), asking]);
  return { ...status, pools, questions };
}
