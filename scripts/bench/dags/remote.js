import { dag } from 'tidegate';

export const TASKS = 100;

export const waiting = dag('remote', {}, (d) => {
  d.airflow('export', { connection: 'bench', dag: 'export', map: Array.from({ length: TASKS }, (_, index) => index) });
});
