import { createWriteStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { escapeUnit, type Json } from '../../../model/base/json.js';
import type { Attempt } from '../../attempts/attempt.js';

type Files = Record<'TIDEGATE_CONTEXT' | 'TIDEGATE_EVENTS' | 'TIDEGATE_OUTPUT', string>;

/** Writes the files through which a program and its task talk, and returns the variables that name them. */
export async function writeFiles(attempt: Attempt, folder: string, withEvents: boolean, params: Json): Promise<Files> {
  const files = {
    TIDEGATE_CONTEXT: join(folder, 'context.json'),
    TIDEGATE_EVENTS: join(folder, 'events.jsonl'),
    TIDEGATE_OUTPUT: join(folder, 'output.jsonl'),
  };
  await writeFile(files.TIDEGATE_CONTEXT, contextText(attempt, params));
  await writeFile(files.TIDEGATE_OUTPUT, '');
  await pipeline(withEvents ? eventLines(attempt) : [], createWriteStream(files.TIDEGATE_EVENTS), {
    signal: attempt.signal,
  });
  return files;
}

export function contextText({ context, input, state }: Attempt, params: Json): string {
  return asciiJson({ ...context, item: context.item ?? null, params, results: input.args, state: state.values });
}

export async function* eventLines(attempt: Attempt): AsyncGenerator<string> {
  const { run } = attempt.input;
  for (const [log, uri] of new Map(run.taken.map((each) => [each.log, each.uri]))) {
    const pages = attempt.events.pages({ of: 'triggering', source: { log, uri } });
    const hasSchema = attempt.code.project.logs.get(log)?.schema !== undefined;
    for (let isLast: boolean | undefined = false; !isLast; ) {
      const { done, value: events } = await pages.next();
      const typed = hasSchema
        ? await attempt.inProcess((job) => job.call('typed', { dag: run.dag, log, events }))
        : events;
      yield typed.map(asciiJson).join('');
      isLast = done;
    }
  }
}

/** It reads the same in any encoding that the program's language may assume. */
function asciiJson(value: unknown): string {
  return `${JSON.stringify(value).replace(/[^ -~]/g, escapeUnit)}\n`;
}
