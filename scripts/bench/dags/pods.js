import { dag } from 'tidegate';

export const TASKS = 100;

export const waiting = dag('pods', {}, (d) => {
  d.pod('train', { connection: 'cluster', image: 'idle', map: Array.from({ length: TASKS }, (_, index) => index) });
});
