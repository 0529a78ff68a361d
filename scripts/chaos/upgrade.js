// The steps of docs/operations/upgrades.md. The changelog asks for no more, since the project uses nothing that it names.
import { setTimeout as sleep } from 'node:timers/promises';
import { WORKERS } from './cluster/workers.js';
import { progress } from './progress.js';

/** Upgrades the workers one at a time, and then the operators' client. It deploys nothing. */
export async function upgrade(cluster, random) {
  cluster.deploys.release = cluster.today;
  await replaceWorkers(cluster, random, 'Upgraded');
  cluster.tidegate = cluster.today.client;
}

/** Begins to use what release 1 lacks, with a rolling deploy. */
export async function completeProject(cluster, random) {
  cluster.deploys.isComplete = true;
  await cluster.deploys.edit();
  await replaceWorkers(cluster, random, 'Gave the complete project to');
}

async function replaceWorkers({ workers }, random, verb) {
  for (let place = 0; place < WORKERS; place++) {
    await workers.replace(place);
    progress(`${verb} worker ${place + 1} of ${WORKERS}`);
    await sleep(random.between(3000, 6000));
  }
}
