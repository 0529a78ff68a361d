import type { SpawnOptions } from 'node:child_process';
import type { Duplex, Readable, Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { FROM_PROCESS, TO_PROCESS } from '../protocol/calls.js';
import type { KillOptions } from './family.js';
import { spawnFamily } from './spawn.js';
import { HAS_PROC, residentBytes } from './table.js';

/** Found from `src` and from `dist` alike. */
const NODE_MAIN = fileURLToPath(new URL('../../../dist/joined/task.js', import.meta.url));
const MB = 1024 * 1024;

interface Exit {
  code: number | null;
  signal: string | null;
  /** Why it never started. */
  error?: Error;
}

/** A running program that speaks the protocol, in any language. */
export interface Child {
  pid: number | undefined;
  toProcess: Writable;
  fromProcess: Duplex;
  output: Partial<Record<'stdout' | 'stderr', Readable>>;
  exited: Promise<Exit>;
  /** Kills it, and ends its descendants. Resolves when they are gone. */
  end(ending: KillOptions): Promise<void>;
  /** Takes those that it has now as normal. */
  markDescendants(): Promise<void>;
  hasNewDescendants(): Promise<boolean>;
  /** The resident memory of it alone, if that can be had at once. */
  ownBytes(): number;
  /** With that of its descendants. */
  bytes(): Promise<number>;
}

/** With `memory`, Node collects its garbage before that is reached, and may take more than it would by default. */
export function startNode(memory: number | undefined): Child {
  const heap = memory === undefined ? [] : [`--max-old-space-size=${Math.max(Math.floor(memory / MB) - 32, 32)}`];
  return startChild(process.execPath, [...heap, NODE_MAIN], { env: process.env });
}

export function startChild(file: string, args: string[], options: Pick<SpawnOptions, 'cwd' | 'env'>): Child {
  const { child, family, release } = spawnFamily(file, args, {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'],
  });
  const exited = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve({ code, signal }));
    child.once('error', (error) => {
      release();
      resolve({ code: null, signal: null, error });
    });
  });
  // With no file descriptors left, Node makes no pipes.
  if (!child.stdio) throw new Error('no process can be started, since too many files are open. Raise ulimit -n.');
  return {
    pid: child.pid,
    toProcess: child.stdio[TO_PROCESS] as Writable,
    fromProcess: child.stdio[FROM_PROCESS] as Duplex,
    output: { stdout: child.stdout as Readable, stderr: child.stderr as Readable },
    exited,
    async end(ending) {
      if (child.pid !== undefined) await family.end(ending, true);
      release();
    },
    markDescendants: () => family.mark(),
    hasNewDescendants: () => family.hasGrown(),
    ownBytes: () => (HAS_PROC ? residentBytes(child.pid as number) : 0),
    bytes: () => family.bytes(),
  };
}
