import type { Command } from 'commander';
import type { OriginOptions } from '../../code/open.js';
import { TidegateError } from '../../model/base/errors.js';
import type { DeployPlan } from '../../model/dags/deploy.js';
import { readDefinitions, warnAboutPython } from '../definitions.js';
import { recorded } from '../flags/action.js';
import { fileArgument, gitOption, jsonOption, projectOption, refOption } from '../flags/common.js';
import { type ClientFlags, connecting, withClient } from '../flags/connection.js';
import { deployLines, renameHints } from '../render/deploy.js';
import { isConfirmed } from '../terminal/confirm.js';
import { DeployBar } from '../terminal/deploy-progress.js';
import { answer, complain, divertConsole } from '../terminal/output.js';

const BEHIND =
  'The workers have not loaded all of it yet. Events are kept meanwhile, but commands such as "status" may time out.';

interface DeployFlags extends ClientFlags, OriginOptions {
  dryRun?: boolean;
  yes?: boolean;
}

export function addDeploy(program: Command): void {
  recorded(connecting(program.command('deploy')))
    .description("make a file's DAGs live, and retire those that it no longer has")
    .addArgument(fileArgument())
    .addOption(projectOption())
    .addOption(gitOption())
    .addOption(refOption())
    .option('--dry-run', 'print the plan, and change nothing')
    .option('-y, --yes', 'do not ask before it retires a DAG or drops pending events')
    .option('--allow-empty', 'accept a file that exports nothing, which retires every DAG of the project')
    .addOption(jsonOption())
    .action(deploy);
}

async function deploy(file: string, flags: DeployFlags): Promise<void> {
  divertConsole();
  const definitions = await readDefinitions(file, flags);
  await warnAboutPython(definitions);
  const { project, version } = definitions;
  const planLines = (plan: DeployPlan): string[] => [
    `Plan for project ${plan.project}, version ${version}:`,
    ...deployLines(plan),
    ...renameHints(plan),
  ];
  if (flags.dryRun) {
    const plan = await withClient(flags, (tidegate) => tidegate.planDeploy(project.spec));
    const asks = plan.needsConfirmation ? ' The deploy will ask first, unless it is given --yes.' : '';
    return answer(flags, { ...plan, version }, () => [...planLines(plan), `Nothing was changed.${asks}`]);
  }
  const confirm = flags.yes ? undefined : (plan: DeployPlan) => ask(planLines(plan));
  const bar = new DeployBar();
  const [report, isBehind] = await withClient(flags, async (tidegate) => {
    const onProgress = flags.json ? undefined : bar.show;
    const deployed = await tidegate.deploy(project.spec, { confirm, onProgress }).finally(bar.end);
    return [deployed, !flags.json && (await tidegate.hasBacklog(project.spec).catch(() => false))] as const;
  });
  answer(flags, { ...report, version }, () => [
    `Deployed project ${report.project}, version ${version}.`,
    ...deployLines(report),
    ...(isBehind ? [BEHIND] : []),
  ]);
}

/** The plan goes to standard error, so that standard output has only the result. */
async function ask(plan: string[]): Promise<void> {
  complain(plan.join('\n'));
  if (!process.stdin.isTTY) {
    const message =
      'nothing was deployed: this plan retires a DAG or loses some of its state, and there is no terminal to ask on. If it is what you mean, add --yes. If the file is another project, give it a name with --project.';
    throw new TidegateError('conflict', message);
  }
  if (!(await isConfirmed('Deploy it?'))) throw new TidegateError('conflict', 'nothing was deployed.');
}
