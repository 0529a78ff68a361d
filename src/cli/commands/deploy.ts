import type { Command } from 'commander';
import type { DefinitionsOptions } from '../../workers/definitions.js';
import { type ClientFlags, connecting, withClient } from '../connection.js';
import { readDefinitions } from '../definitions.js';
import { fileArgument, jsonOption, projectOption } from '../flags.js';
import { answer, divertConsole } from '../output.js';
import { deployLines } from '../render/project.js';

export function addDeploy(program: Command): void {
  connecting(program.command('deploy'))
    .description("make a file's DAGs live, and retire those that it no longer has")
    .addArgument(fileArgument())
    .addOption(projectOption())
    .option('--allow-empty', 'accept a file that exports nothing, which retires every DAG of the project')
    .addOption(jsonOption())
    .action(async (file: string, flags: ClientFlags & DefinitionsOptions) => {
      divertConsole();
      const { project } = await readDefinitions(file, flags);
      const report = await withClient(flags, (tidegate) => tidegate.deploy(project.spec));
      answer(flags, report, () => [`Deployed project ${report.project}.`, ...deployLines(report)]);
    });
}
