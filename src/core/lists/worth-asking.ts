import type { SummaryUpdate } from '../../model/engine/overview.js';
import type { AssetGlance, DagGlance } from '../../model/engine/views.js';

const NEWEST = 10;

/**
 * Which of many logs, or of many DAGs, a brief status asks: the few that were active last, and every one that is not known
 * to be untroubled. It is known only of a workflow that is running, is not stuck, and has said so in this generation.
 */
export function worthAsking(
  ids: string[],
  summaries: ReadonlyMap<string, SummaryUpdate>,
  running: ReadonlyMap<string, { startedAt: number; isStuck: boolean }>,
): string[] {
  const isUntroubled = (id: string): boolean => {
    const [summary, workflow] = [summaries.get(id), running.get(id)];
    return !!summary?.untroubled && !!workflow && !workflow.isStuck && summary.at[0] >= workflow.startedAt;
  };
  const active = ids.map((id) => ({ id, at: activeAt(summaries.get(id)) })).filter(({ at }) => at > 0);
  active.sort((a, b) => b.at - a.at);
  const newest = new Set(active.slice(0, NEWEST).map(({ id }) => id));
  return ids.filter((id) => newest.has(id) || !isUntroubled(id));
}

function activeAt(summary: SummaryUpdate | undefined): number {
  const { active = 0, lastRun, lastAt } = (summary?.glance ?? {}) as Partial<DagGlance & AssetGlance>;
  return active > 0 ? Number.MAX_SAFE_INTEGER : Date.parse(lastRun?.at ?? lastAt ?? '') || 0;
}
