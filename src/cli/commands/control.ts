import type { Command } from 'commander';
import { plural } from '../../core/words.js';
import { type ClientFlags, connecting, withClient } from '../connection.js';
import { jsonOption } from '../flags.js';
import { answer } from '../output.js';
import { triggerLines } from '../render/runs.js';

export function addControls(program: Command): void {
  const onDag = (name: string): Command =>
    connecting(program.command(name)).argument('<dag>', "the DAG's id").addOption(jsonOption());

  onDag('trigger')
    .description('start a run that takes no events')
    .option('--id <id>', "the run's id")
    .action((dag: string, flags: ClientFlags & { id?: string }) =>
      withClient(flags, async (tidegate) => {
        const { id } = await tidegate.trigger(dag, { id: flags.id });
        // The run exists by now. To fail here would invite a second one.
        const why = await tidegate.why(dag).catch(() => undefined);
        answer(flags, { dag, id, holds: why?.queued.includes(id) ? why.holds : [] }, triggerLines);
      }),
    );

  onDag('pause')
    .description('start no more runs of a DAG')
    .action(async (dag: string, flags: ClientFlags) => {
      await withClient(flags, (tidegate) => tidegate.pause(dag));
      answer(flags, { dag, paused: true }, () => [`Paused ${dag}. Runs under way go on.`]);
    });

  onDag('resume')
    .description('let a paused DAG run again')
    .action(async (dag: string, flags: ClientFlags) => {
      await withClient(flags, (tidegate) => tidegate.resume(dag));
      answer(flags, { dag, paused: false }, () => [`Resumed ${dag}.`]);
    });

  onDag('discard')
    .description("throw away a DAG's pending events; they stay in their logs")
    .option('--asset <asset>', 'only those of this input')
    .action(async (dag: string, flags: ClientFlags & { asset?: string }) => {
      const result = await withClient(flags, (tidegate) => tidegate.discard(dag, { asset: flags.asset }));
      answer(flags, result, ({ discarded }) => [`Discarded ${plural(discarded, 'pending event')} of ${dag}.`]);
    });
}
