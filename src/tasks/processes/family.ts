import { setTimeout as sleep } from 'node:timers/promises';
import { HAS_PROC, type ProcessEntry, processTable, readProc, statOf } from './table.js';

export const IS_POSIX = process.platform !== 'win32';

const NO_CHILDREN = '0 ';

export interface KillOptions {
  /** Milliseconds between SIGTERM and SIGKILL. */
  grace: number;
  /** Cuts the grace short. */
  overdue?: AbortSignal;
  /** Leaves alone those that have begun a session of their own. */
  sparesDaemons?: boolean;
}

/**
 * A process that leads a session of its own, and all that it has started. A descendant can leave the group, leave the
 * session or lose its parent, so any one of these counts, and so does a `variable` that they all inherit.
 */
export class Family {
  private readonly known = new Map<number, string>();
  /** What another user runs, as through sudo, can be neither stopped nor waited for. */
  private readonly foreign = new Set<number>();
  private normal = new Set<number | undefined>();
  private signs?: string;

  constructor(
    readonly root: number | undefined,
    private readonly variable: string,
  ) {}

  private membersIn(table: ProcessEntry[]): ProcessEntry[] {
    const children = new Map<number, ProcessEntry[]>();
    for (const entry of table)
      (children.get(entry.parent) ?? children.set(entry.parent, []).get(entry.parent))?.push(entry);
    const members = new Set(
      table.filter(
        (entry) =>
          this.isInSession(entry) ||
          this.known.get(entry.pid) === entry.started ||
          entry.environment().includes(`${this.variable}=`),
      ),
    );
    for (const { pid } of members) for (const child of children.get(pid) ?? []) members.add(child);
    this.known.clear();
    for (const { pid, started } of members) this.known.set(pid, started);
    return [...members].filter(({ pid }) => !this.foreign.has(pid));
  }

  private isInSession({ session, group }: ProcessEntry): boolean {
    return (session ?? group) === this.root;
  }

  async members(): Promise<ProcessEntry[]> {
    return IS_POSIX ? this.membersIn(await processTable()) : [];
  }

  /** The resident memory of them all. */
  async bytes(): Promise<number> {
    return (await this.members()).reduce((sum, member) => sum + member.bytes(), 0);
  }

  /** Takes the members that it has now as normal. */
  async mark(): Promise<void> {
    const signs = this.signsOfChildren();
    this.normal = new Set([this.root, ...(signs === NO_CHILDREN ? [] : await this.members()).map(({ pid }) => pid)]);
    this.signs = signs;
  }

  /** Whether a process that was not there at the mark is running. */
  async hasGrown(): Promise<boolean> {
    const [before, signs] = [this.signs, this.signsOfChildren()];
    this.signs = signs;
    if (signs !== undefined && signs === before) return false;
    return (await this.members()).some(({ pid }) => !this.normal.has(pid));
  }

  /** The root's children, and the page faults of those that have ended. While these stay, no process need be read. */
  private signsOfChildren(): string | undefined {
    const { root } = this;
    return HAS_PROC ? `${statOf(root as number)[8]} ${readProc(`${root}/task/${root}/children`)}` : undefined;
  }

  /** Sends SIGTERM to each, and SIGKILL after the grace. Resolves when none is left. */
  async end({ grace, overdue, sparesDaemons }: KillOptions, killsRootAtOnce = false): Promise<void> {
    if (!IS_POSIX) {
      const { execa } = await import('execa');
      return void (await execa('taskkill', ['/pid', String(this.root), '/t', '/f'], { reject: false }));
    }
    const deadline = performance.now() + grace;
    for (let pause = 5, isFirst = true; ; pause = Math.min(pause * 2, 100), isFirst = false) {
      const members = (await this.members()).filter((member) => !sparesDaemons || this.isInSession(member));
      if (members.length === 0) return;
      const isLate = performance.now() >= deadline || overdue?.aborted;
      // A process that starts during the grace gets no SIGTERM: it may be another's way of cleaning up.
      for (const { pid } of members) {
        if (isLate || (killsRootAtOnce && pid === this.root)) this.send(pid, 'SIGKILL');
        else if (isFirst) this.send(pid, 'SIGTERM');
      }
      // One that forks faster than the table is read is caught by its group.
      if (isLate && members.some(({ group }) => group === this.root)) this.send(-(this.root as number), 'SIGKILL');
      await sleep(pause);
    }
  }

  private send(pid: number, signal: NodeJS.Signals): void {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EPERM') this.foreign.add(pid);
    }
  }
}
