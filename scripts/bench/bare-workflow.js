import { proxyActivities } from '@temporalio/workflow';

const { start } = proxyActivities({ startToCloseTimeout: '1m' });

export async function bare() {
  await start();
}
