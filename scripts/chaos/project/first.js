// The definitions with which an upgrade begins.
import { joining, others } from './parts.js';

export const dags = [joining('join'), ...others];
