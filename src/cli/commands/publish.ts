import { type Command, Option } from 'commander';
import type { EventInput } from '../../client/index.js';
import { type ClientFlags, connecting, withClient } from '../connection.js';
import { parseJson, readEventFile } from '../event-file.js';
import { jsonOption } from '../flags.js';
import { answer } from '../output.js';
import { receiptLines, receiptsLines } from '../render/events.js';

interface PublishFlags extends ClientFlags, Omit<EventInput, 'extra'> {
  extra?: string;
  file?: string;
  wait?: boolean;
}

export function addPublish(program: Command): void {
  connecting(program.command('publish'))
    .description('say that an asset has changed')
    .argument('<asset>', "the asset's name or URI")
    .option('--id <id>', 'events with one id are one event, so publishing again is safe')
    .option('--extra <json>', 'a JSON object, such as {"rows":12}')
    .option('--partition <key>', 'the partition that changed')
    .option('--version <version>', "the data's version, such as a checksum")
    .addOption(
      new Option(
        '--file <events.jsonl>',
        'one {id, extra, partition, version} on each line; - is standard input',
      ).conflicts(['id', 'extra', 'partition', 'version']),
    )
    .option('--wait', 'wait until the log has numbered the events, which needs a worker')
    .addOption(jsonOption())
    .action((asset: string, flags: PublishFlags) =>
      flags.file === undefined ? publishOne(asset, flags) : publishFile(asset, flags.file, flags),
    );
}

async function publishOne(asset: string, flags: PublishFlags): Promise<void> {
  const { id, partition, version, wait } = flags;
  const remedy = `Quote it for your shell, as in --extra '{"rows":12}'.`;
  const extra = flags.extra === undefined ? undefined : parseJson(flags.extra, '--extra', remedy);
  const event = { id, extra, partition, version } as EventInput;
  const receipt = await withClient(flags, (tidegate) => tidegate.publish(asset, event, { wait }));
  answer(flags, receipt, receiptLines);
}

async function publishFile(asset: string, file: string, flags: PublishFlags): Promise<void> {
  const { events, label } = await readEventFile(file);
  const receipts = await withClient(flags, (tidegate) => tidegate.publish(asset, events, { wait: flags.wait, label }));
  answer(flags, receipts, receiptsLines);
}
