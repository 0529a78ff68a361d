import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export interface Supervised {
  /** Undefined until the program has started. */
  readonly pid: number | undefined;
  readonly running: boolean;
  /** The end of what it has written. */
  readonly stdout: string;
  readonly stderr: string;
  exited: Promise<void>;
  /** Asks it to end, and kills it after `graceMs`. */
  stop(graceMs: number): Promise<void>;
}

/** A Go program gives the reason for a panic first, and then a long stack trace. */
const KEPT_CHARACTERS = 100_000;
const SUPERVISOR = fileURLToPath(new URL('../../dist/dev/supervisor.js', import.meta.url));

/** Runs a program that does not get the terminal's Ctrl-C, yet never outlives this process. */
export function supervise(program: string, args: string[], env: NodeJS.ProcessEnv): Supervised {
  const supervisor = spawn(process.execPath, [SUPERVISOR, program, ...args], {
    env,
    detached: true,
    windowsHide: true,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const state = { pid: undefined as number | undefined, running: true, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    supervisor[stream]?.setEncoding('utf8').on('data', (text: string) => {
      state[stream] = (state[stream] + text).slice(-KEPT_CHARACTERS);
    });
  }
  supervisor.on('message', (pid: number) => {
    state.pid = pid;
  });
  supervisor.on('error', (error) => {
    state.stderr += error.message;
  });
  supervisor.on('exit', () => {
    try {
      // The group still has members if the supervisor was killed, or if the program is a wrapper script.
      if (supervisor.pid) process.kill(-supervisor.pid, 'SIGKILL');
    } catch {
      // It is empty.
    }
  });
  const exited = new Promise<void>((resolve) => {
    supervisor.on('close', () => {
      state.running = false;
      resolve();
    });
  });
  return Object.assign(state, {
    exited,
    stop(graceMs: number) {
      if (supervisor.connected) supervisor.send(graceMs, () => {});
      return exited;
    },
  });
}
