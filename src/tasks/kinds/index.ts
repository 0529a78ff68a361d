// Each folder has a kind's options and builder method in kind.ts, and what a worker does for an attempt in perform.ts.

export { activity } from './activity/kind.js';
export { airflow } from './airflow/kind.js';
export { approval } from './approval/kind.js';
export { branch } from './branch/kind.js';
export { choice } from './choice/kind.js';
export { command } from './command/kind.js';
export { event } from './event/kind.js';
export { form } from './form/kind.js';
export { plainFunction as function } from './function/kind.js';
export { pod } from './pod/kind.js';
export { python } from './python/kind.js';
export { resource } from './resource/kind.js';
export { sensor } from './sensor/kind.js';
export { signal } from './signal/kind.js';
export { time } from './time/kind.js';
export { trigger } from './trigger/kind.js';
export { workflow } from './workflow/kind.js';
