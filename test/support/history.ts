/** Every event of every workflow in a namespace, as text, with the payloads decoded. */
export async function allHistories(temporal) {
  const texts = new Map();
  for await (const { workflowId, runId } of temporal.workflow.list()) {
    const { events } = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    texts.set(workflowId, (texts.get(workflowId) ?? '') + textOf(events));
  }
  return texts;
}

function textOf(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return value && typeof value === 'object' ? Object.values(value).map(textOf).join(' ') : String(value);
}

/** Deletes a DAG's runs, as the end of the namespace's retention would. */
export async function deleteRuns({ temporal, namespace }, dag, ids) {
  for (const id of ids) {
    const workflowExecution = { workflowId: `run:${dag}:${id}` };
    await temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution });
  }
}
