import { z } from 'zod';
import { count, instant, jsonObject, named, object, string, stringOrNull, view } from '../base/views.js';

/** Messages that the source gave up before the watcher had read them. */
export interface Gap extends z.infer<typeof gap> {}
const gap = object({
  /** When the watcher noticed. */
  at: instant,
  /** How many messages, or null if the source cannot tell. */
  count: count.nullable(),
  message: string,
});

export interface WatcherDescription extends z.infer<typeof watcherDescription> {}
export const watcherDescription = view('WatcherDescription', {
  project: string,
  name: string,
  /** The URIs of the assets that watch it. */
  assets: string.array(),
  /** `unowned`: no worker has taken it. `stopped`: its workflow is gone, and a deploy restores it. */
  state: z.enum(['connecting', 'watching', 'stalled', 'unowned', 'stopped']),
  since: instant.nullable(),
  /** Why it is not watching. */
  error: stringOrNull,
  /** The worker that owns it. */
  worker: stringOrNull,
  lastMessage: object({ id: string, at: instant }).nullable(),
  /** Messages still to be read, if the source knows. */
  lag: z.number().nullable(),
  /** Messages read since it was last deployed with a change, and how many of them gave no event. */
  messages: count,
  passedOver: count,
  /** Those that have been neither replayed nor discarded. */
  deadLetters: count,
  /** The newest 20 gaps of the last 7 days, oldest first. */
  gaps: named<Gap>(gap).array(),
  /** The messages that all its gaps have lost, where the source could count them. */
  lost: count,
  /** Why single assets may get no events from it (`read`), or why theirs are not sent. Absent if nothing is wrong. */
  problems: object({ asset: string, kind: z.enum(['read', 'send']), message: string })
    .array()
    .optional(),
});

/** A message that could not become an event of one asset. */
export interface DeadLetter extends z.infer<typeof deadLetter> {}
export const deadLetter = view('DeadLetter', {
  /** Its number in the watcher's list. */
  seq: count,
  at: instant,
  /** The URI of the asset. */
  asset: string,
  /** The message's id, and what the source said of it. */
  id: string,
  fields: jsonObject,
  error: string,
  /** The size of the body, and its beginning as text. */
  bytes: count,
  preview: string,
});

export interface ReplayReport extends z.infer<typeof replayReport> {}
export const replayReport = view('ReplayReport', {
  replayed: count,
  /** Letters of files that have a newer version. They gave no event, and have left the list. Absent if there were none. */
  superseded: count.optional(),
  /** These stay in the list. The first hundred are given. */
  failed: count,
  errors: object({ seq: count, error: string }).array(),
});
