import type { Command } from 'commander';
import { readDefinitions } from '../definitions.js';
import { fileArgument, jsonOption, type ProjectFlag, projectOption } from '../flags.js';
import { answer, divertConsole, type JsonFlag } from '../output.js';
import { checkLines, summaryOf } from '../render/project.js';

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('check a file and list its DAGs, assets and next ticks, with no server')
    .addArgument(fileArgument())
    .addOption(projectOption())
    .addOption(jsonOption())
    .action(async (file: string, flags: ProjectFlag & JsonFlag) => {
      divertConsole();
      const { project, warnings } = await readDefinitions(file, flags);
      const summary = summaryOf(project.spec, Date.now());
      answer(flags, { ...summary, warnings }, () => checkLines(file, summary));
    });
}
