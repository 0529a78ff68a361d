import { eventCosts } from '../actions/events.js';
import { waitingCosts } from '../actions/waiting.js';

/** @type {import('../main.js').Workload} */
export const actions = { name: 'actions', definitions: 'transitions', run: eventCosts };

/** @type {import('../main.js').Workload} */
export const idleActions = { name: 'idle-actions', definitions: 'latency', run: waitingCosts };
