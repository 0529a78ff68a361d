import type { DeployProgress } from '../../model/dags/deploy.js';
import { LiveLine } from './live-line.js';

/** Fewer workflows than this take no time worth showing. */
const WORTH_SHOWING = 50;
const WIDTH = 30;
const PLAIN_LINES = 4;

/** Shows how far a large deploy has got: as a bar in a terminal, and as a line for each quarter anywhere else. */
export class DeployBar {
  private readonly line: LiveLine;

  constructor(stream: NodeJS.WriteStream = process.stderr) {
    this.line = new LiveLine(stream);
  }

  readonly show = ({ of, done, total }: DeployProgress): void => {
    if (total < WORTH_SHOWING) return;
    const share = (count: number, parts: number): number => Math.floor((parts * count) / total);
    if (this.line.isLive) {
      const bar = '#'.repeat(share(done, WIDTH)).padEnd(WIDTH, '-');
      this.line.show(`Setting up ${of.padEnd(6)} [${bar}] ${done} of ${total}`);
    } else if (share(done, PLAIN_LINES) > share(done - 1, PLAIN_LINES))
      this.line.show(`Setting up ${of}: ${done} of ${total}`);
    if (done === total) this.end();
  };

  /** Moves below a bar that is unfinished, so that an error has a line of its own. */
  readonly end = (): void => this.line.keep();
}
