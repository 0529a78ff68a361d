import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** A process of this machine that has not ended. */
export interface ProcessEntry {
  pid: number;
  parent: number;
  group: number;
  /** Only Linux tells. */
  session?: number;
  /** With the pid, it tells a process from a later one. */
  started: string;
  /** Its resident memory. */
  bytes(): number;
  /** The environment that it began with. Only Linux tells, and only of the user's own processes. */
  environment(): string;
}

export const HAS_PROC = process.platform === 'linux';

/** Empty if the process has ended meanwhile. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1');
  } catch {
    return '';
  }
}

/** The fields of a process's `stat` from the third on. The second, its name, may hold anything. */
export function statOf(pid: number | string): string[] {
  const stat = readProc(`${pid}/stat`);
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

/** Leaves out mapped files, such as the program itself, which the system can drop at any time. */
export function residentBytes(pid: number): number {
  const [, resident = 0, mapped = 0] =
    /^VmRSS:\s*(\d+)(?:[\s\S]*^RssFile:\s*(\d+))?/m.exec(readProc(`${pid}/status`)) ?? [];
  return (Number(resident) - Number(mapped)) * 1024;
}

function fromProc(): ProcessEntry[] {
  const ownStart = Number(statOf('self')[19]);
  return readdirSync('/proc').flatMap((name): ProcessEntry[] => {
    if (!/^\d+$/.test(name)) return [];
    const fields = statOf(name);
    const [state, parent, group, session] = fields;
    const started = fields[19];
    // In a container with no init, nothing collects an orphan that has died. Older processes are nobody's descendants here.
    if (started === undefined || (state === 'Z' && fields[17] === '1') || Number(started) < ownStart) return [];
    let environment: string | undefined;
    const pid = Number(name);
    return [
      {
        ...{ pid, parent: Number(parent), group: Number(group), session: Number(session), started },
        bytes: () => residentBytes(pid),
        environment: () => (environment ??= readProc(`${name}/environ`)),
      },
    ];
  });
}

export async function fromPs(): Promise<ProcessEntry[]> {
  const { execa } = await import('execa');
  const { stdout } = await execa('ps', ['-A', '-o', 'pid=,ppid=,pgid=,rss=,stat=,lstart='], { lines: true });
  return stdout.flatMap((line): ProcessEntry[] => {
    const [pid, parent, group, kilobytes, state = 'Z', ...started] = line.trim().split(/\s+/);
    if (state.startsWith('Z')) return [];
    const ids = { pid: Number(pid), parent: Number(parent), group: Number(group), started: started.join(' ') };
    return [{ ...ids, bytes: () => Number(kilobytes) * 1024, environment: () => '' }];
  });
}

let next: Promise<ProcessEntry[]> | undefined;

/** The processes as they are after this call. Callers that come together share one reading. */
export function processTable(): Promise<ProcessEntry[]> {
  next ??= sleep(2).then(() => {
    next = undefined;
    return HAS_PROC ? fromProc() : fromPs();
  });
  return next;
}
