import { asset, dag } from 'tidegate';
import { now, report } from '../report.js';

/** The logs have an event every 10 seconds from this time on. */
export const FIRST = Date.parse('2025-01-01T00:00:00Z');
export const STEP = 10_000;
const [FROM, EVENTS] = [1000, 360];

export const logs = ['short', 'long'].map((name) => asset(`bench://history/${name}`));
export const dags = logs.map((log, index) =>
  dag(`history-${index}`, {}, (d) =>
    d.task('read', async (ctx) => {
      const began = now();
      const range = [FROM, FROM + EVENTS].map((nth) => new Date(FIRST + nth * STEP));
      const { length } = await ctx
        .history(log)
        .between(...range)
        .toArray();
      await report('history read', now() - began);
      if (length !== EVENTS) throw new Error(`The range has ${EVENTS} events, but ${length} were read.`);
    }),
  ),
);
