import {
  isGrpcServiceError,
  QueryNotRegisteredError,
  QueryRejectedError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { ApplicationFailure, NamespaceNotFoundError, WorkflowNotFoundError } from '@temporalio/common';
import proto from '@temporalio/proto';
import { type ErrorCode, messageOf, show, TidegateError } from '../model/base/errors.js';
import type { Settings } from './settings.js';

export const GRPC = {
  cancelled: 1,
  unknown: 2,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  aborted: 10,
  outOfRange: 11,
  internal: 13,
  unavailable: 14,
  dataLoss: 15,
  unauthenticated: 16,
} as const;

const BUSY: (number | undefined)[] = [GRPC.resourceExhausted, GRPC.failedPrecondition];
/** Those that Temporal's SDK retries, and those that a reset stream gives. */
const BROKEN: (number | undefined)[] = [
  GRPC.unavailable,
  GRPC.unknown,
  GRPC.aborted,
  GRPC.outOfRange,
  GRPC.dataLoss,
  GRPC.internal,
  GRPC.cancelled,
];

const CONTINUED_AS_NEW = 6;
const EXHAUSTED = proto.temporal.api.enums.v1.ResourceExhaustedCause;

interface Status {
  code: number;
  details: string;
  metadata: { get(key: string): unknown[] };
}

function grpcCause(error: unknown): Status | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error && error.cause ? grpcCause(error.cause) : undefined;
}

export function grpcCode(error: unknown): number | undefined {
  return grpcCause(error)?.code;
}

/** The typed detail that Temporal has attached to a status, still encoded. */
function detailOf(error: unknown, type: string): Uint8Array | null | undefined {
  const [status] = grpcCause(error)?.metadata.get('grpc-status-details-bin') ?? [];
  if (!(status instanceof Uint8Array)) return undefined;
  return proto.google.rpc.Status.decode(status).details.find(({ type_url }) => type_url?.endsWith(`.${type}`))?.value;
}

/** What Temporal says that it has run out of. */
function exhaustedIn(error: unknown): number | undefined {
  const detail = detailOf(error, 'ResourceExhaustedFailure');
  return detail ? proto.temporal.api.errordetails.v1.ResourceExhaustedFailure.decode(detail).cause : undefined;
}

/** A limit of the namespace or of the cluster, which quick retries would only use up. One busy workflow is not that. */
export function isThrottled(error: unknown): boolean {
  const cause = exhaustedIn(error);
  return cause !== undefined && cause !== EXHAUSTED.RESOURCE_EXHAUSTED_CAUSE_BUSY_WORKFLOW;
}

/** Its workflow task keeps failing, or it has not had one yet. */
export function isNotReady(error: unknown): boolean {
  return detailOf(error, 'WorkflowNotReadyFailure') !== undefined;
}

/** How Temporal gives up on a query when its task queue has not been polled for 20 s. Its other such refusals have details. */
export function lacksPoller(error: unknown): boolean {
  return (
    grpcCode(error) === GRPC.failedPrecondition && !isNotReady(error) && !detailOf(error, 'NamespaceNotActiveFailure')
  );
}

function lacksNamespace(error: unknown): boolean {
  return error instanceof NamespaceNotFoundError || detailOf(error, 'NamespaceNotFoundFailure') !== undefined;
}

/** The workflow does not exist, or has closed. */
export function isGone(error: unknown): boolean {
  if (error instanceof QueryRejectedError) return error.status !== CONTINUED_AS_NEW;
  if (error instanceof TidegateError) return isGone(error.cause);
  return error instanceof WorkflowNotFoundError || (grpcCode(error) === GRPC.notFound && !lacksNamespace(error));
}

/** The code with which a workflow has refused an update. */
export function refusalCode(error: unknown): string | null | undefined {
  const cause = error instanceof WorkflowUpdateFailedError ? error.cause : undefined;
  return cause instanceof ApplicationFailure ? cause.type : undefined;
}

/** An update that the workflow itself refused for good. */
function refusalIn(error: unknown): TidegateError | undefined {
  const code = refusalCode(error);
  const final = code === 'invalid' || code === 'not-found' || code === 'conflict' || code === 'denied';
  return final ? new TidegateError(code, messageOf((error as Error).cause)) : undefined;
}

/** May pass by itself: a busy or failing server, a broken connection, or a workflow that is starting or continuing as new. */
export function isPassing(error: unknown): boolean {
  if (isGone(error) || refusalIn(error)) return false;
  if (error instanceof WorkflowUpdateFailedError || error instanceof QueryRejectedError) return true;
  if (error instanceof QueryNotRegisteredError) return true;
  const code = grpcCode(error);
  return BUSY.includes(code) || BROKEN.includes(code);
}

export function noServer({ connection }: Settings, cause: unknown): TidegateError {
  const hint = connection.tls || connection.apiKey ? ' Check the TLS settings too.' : '';
  return new TidegateError(
    'no-server',
    `cannot reach Temporal at ${connection.address}. Start it with "tidegate dev FILE", or set TEMPORAL_ADDRESS.${hint}`,
    { cause },
  );
}

export function noWorker({ connection, namespace }: Settings, cause?: unknown): TidegateError {
  return new TidegateError(
    'no-worker',
    `no worker is running, or none answers, in the namespace ${show(namespace)} at ${connection.address}. Start one with "tidegate worker FILE".`,
    { cause },
  );
}

/** The one place where Temporal's errors become ours. Only a refusal of the input is `invalid`: callers drop that input. */
export function translate(error: unknown, settings: Settings): unknown {
  if (error instanceof TidegateError) return error;
  const refusal = refusalIn(error);
  if (refusal) return refusal;
  const options = { cause: error };
  const { address } = settings.connection;
  const { code, details = messageOf(error), metadata } = grpcCause(error) ?? {};
  if (lacksNamespace(error)) return noNamespace(settings, 'no-server');
  if (isGone(error)) return new TidegateError('not-found', `Temporal has no such open workflow: ${details}`, options);
  // A status that gRPC has made up on this side has no headers.
  const isUnreached = code === GRPC.unavailable && !metadata?.get('content-type').length;
  if (isUnreached || code === GRPC.deadlineExceeded) return noServer(settings, error);
  if (code === GRPC.unauthenticated || code === GRPC.permissionDenied) {
    const message = `Temporal at ${address} refused access (${details}). Check the API key, the certificate and the namespace.`;
    return new TidegateError('denied', message, options);
  }
  const isFull = exhaustedIn(error) === EXHAUSTED.RESOURCE_EXHAUSTED_CAUSE_PERSISTENCE_STORAGE_LIMIT;
  if (isPassing(error) && !BROKEN.includes(code) && !isFull)
    return new TidegateError('busy', `Temporal is busy (${details}). Try again.`, options);
  if (code === undefined) return error;
  if (code === GRPC.invalidArgument)
    return new TidegateError('invalid', `Temporal refused the request: ${details}`, options);
  const message = `the call to Temporal at ${address} failed (${details}). Try again. If it lasts, check Temporal's log, its database and any proxy in between.`;
  return new TidegateError('no-server', message, options);
}

/** On connecting it is a mistake in the settings. Later it is an outage, since no request is at fault. */
export function noNamespace({ namespace, connection }: Settings, code: ErrorCode): TidegateError {
  return new TidegateError(
    code,
    `Temporal at ${connection.address} has no namespace ${show(namespace)}. Create it with "temporal operator namespace create", or set TEMPORAL_NAMESPACE.`,
  );
}
