// Loaded once for all workflows of a worker, instead of once for each: zod alone would cost every cached workflow
// most of a megabyte. Nothing reachable from here may keep one workflow's state at module level.
import { z } from 'zod';
import { shortenPromiseHook } from '../temporal/workarounds/sandbox/promise-hook.js';
import './index.js';

// zod fills in its global settings when it builds its first schema, and after preloading they are frozen.
z.object({});

// The SDK takes a stack trace for every promise, several for each signal. For a full backlog that alone used up the
// five seconds of an activation, and these stacks would only ever show Tidegate's own code.
Error.stackTraceLimit = 0;
shortenPromiseHook();
