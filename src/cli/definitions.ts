import type { Definitions, DefinitionsOptions } from '../workers/definitions.js';
import { complain } from './output.js';

/** Loads a definitions file and prints its warnings. The loader, and esbuild with it, is imported only now. */
export async function readDefinitions(file: string, options: DefinitionsOptions): Promise<Definitions> {
  const { loadDefinitions } = await import('../workers/definitions.js');
  const definitions = await loadDefinitions(file, options);
  warnAbout(definitions);
  return definitions;
}

export function warnAbout({ warnings }: Definitions): void {
  for (const warning of warnings) complain(`warning: ${warning}`);
}
