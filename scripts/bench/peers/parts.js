import { basename } from 'node:path';
import { supervise } from '../../../dist/dev/supervise.js';
import { stopAtEnd } from '../cleanup.js';
import { BenchError } from '../errors.js';
import { until } from '../measure.js';

const POLL_MS = 250;

/**
 * The programs that make up another scheduler, all of which must keep running.
 * @param {Record<string, string>} env Their whole environment.
 */
export function startParts(env) {
  const parts = [];
  return {
    start(program, args) {
      const child = supervise(program, args, env);
      parts.push({ child, name: [basename(program), ...args].join(' '), stop: stopAtEnd(() => child.stop(0)) });
    },
    /** Like `until`, but it fails at once if a part has ended. */
    until(what, holds, pause = POLL_MS) {
      const check = () => {
        const ended = parts.find(({ child }) => !child.running);
        if (ended) throw new BenchError(`"${ended.name}" has ended:\n${ended.child.stdout}${ended.child.stderr}`);
        return holds();
      };
      return until(what, check, pause);
    },
    stop: () => Promise.all(parts.map(({ stop }) => stop())),
  };
}
