import { setTimeout as sleep } from 'node:timers/promises';
import { asset, dag } from 'tidegate';

const input = asset('bench://waiting');

export const dags = [
  dag('scheduled', { on: input, schedule: '@yearly' }, (d) => d.task('start', () => {})),
  dag('asking', {}, (d) => d.approval('review', { subject: 'Go on?' })),
  dag('triggering', {}, (d) => d.trigger('other', { dag: 'asking', wait: true })),
  dag('working', {}, (d) => d.task('work', ({ signal }) => sleep(3_600_000, undefined, { signal }))),
  dag('remote', {}, (d) => d.airflow('export', { connection: 'bench', dag: 'export' })),
  dag('sensing', {}, (d) => d.sensor('file', { interval: '1m' }, () => false)),
];
