import type { Command } from 'commander';
import { type ClientFlags, connecting, withClient } from '../connection.js';
import { jsonOption, numberOption } from '../flags.js';
import { answer } from '../output.js';
import { eventsLines } from '../render/events.js';
import { runLines, runsLines } from '../render/runs.js';
import { statusLines } from '../render/status.js';
import { whyLines } from '../render/why.js';

interface PageFlags extends ClientFlags {
  limit: number;
  before?: number;
}

export function addInspection(program: Command): void {
  const reading = (name: string): Command => connecting(program.command(name)).addOption(jsonOption());

  reading('status')
    .description('show every DAG and asset')
    .action(async (flags: ClientFlags) => {
      answer(flags, await withClient(flags, (tidegate) => tidegate.status()), statusLines);
    });

  reading('why')
    .description('show why a DAG has not run')
    .argument('<dag>', "the DAG's id")
    .action(async (dag: string, flags: ClientFlags) => {
      answer(flags, await withClient(flags, (tidegate) => tidegate.why(dag)), whyLines);
    });

  reading('runs')
    .description("list the newest runs, or show one run's events and tasks")
    .argument('[dag]', "a DAG's id")
    .argument('[run]', "a run's id")
    .addOption(numberOption('--limit <count>', 'how many runs', 1, 100_000).default(20))
    .action((dag: string | undefined, run: string | undefined, flags: PageFlags) =>
      withClient(flags, async (tidegate) => {
        if (dag !== undefined && run !== undefined) answer(flags, await tidegate.run(dag, run), runLines);
        else answer(flags, await tidegate.runs(dag, { limit: flags.limit }), runsLines);
      }),
    );

  reading('events')
    .description("list an asset's newest events")
    .argument('<asset>', "an asset's name or URI, or an alias")
    .addOption(numberOption('--limit <count>', 'how many events', 1, 100_000).default(20))
    .addOption(numberOption('--before <seq>', 'only events before this one', 1, Number.MAX_SAFE_INTEGER))
    .action(async (asset: string, flags: PageFlags) => {
      const { limit, before } = flags;
      answer(flags, await withClient(flags, (tidegate) => tidegate.events(asset, { limit, before })), eventsLines);
    });
}
