import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { accept, emptyCatalog } from '../core/catalog/fold.js';
import { type Graph, graphOf } from '../core/catalog/graph.js';
import { Directory } from '../core/catalog/lookup.js';
import { outline } from '../core/catalog/outline.js';
import { compileProject, type Project } from '../define/project.js';
import { invalid, messageOf, show, within } from '../model/errors.js';
import { loadModule } from './load.js';

export interface DefinitionsOptions {
  /** By default the nearest package's name, or that of the file's folder. */
  project?: string;
  /** Accept a file that exports nothing, which retires all of its project's DAGs when deployed. */
  allowEmpty?: boolean;
}

export interface Definitions {
  project: Project;
  /** Absolute paths of the user's files that went into it. */
  files: string[];
  warnings: string[];
}

/** Loads and checks a definitions file. A failure is a `LoadError` whose message begins with the file's name. */
export async function loadDefinitions(file: string, options: DefinitionsOptions = {}): Promise<Definitions> {
  const { exports, files } = await loadModule(file);
  try {
    const project = within(file, () => compile(options.project ?? projectNameOf(file), exports, options));
    const idle = project.spec.dags.filter(({ tasks }) => tasks.length === 0);
    const warnings = idle.map(
      ({ id }) => `${file}: dag ${show(id)} has no tasks, so its runs do nothing. Declare one with d.task().`,
    );
    return { project, files, warnings };
  } catch (error) {
    throw Object.assign(error as Error, { files });
  }
}

function compile(name: string, exports: Record<string, unknown>, { allowEmpty }: DefinitionsOptions): Project {
  const project = compileProject(name, Object.values(exports));
  if (allowEmpty || project.spec.dags.length + project.spec.logs.length > 0) return project;
  throw invalid(
    `it exports no DAG and no asset. Export each, as in "export const report = dag(...)". To retire every DAG of the project, use "tidegate deploy --allow-empty".`,
  );
}

function projectNameOf(file: string): string {
  const home = dirname(resolve(file));
  let folder = home;
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return (packageName(join(folder, 'package.json')) || basename(home) || 'default').replace(/\s+/g, '-');
}

function packageName(path: string): string | undefined {
  if (!existsSync(path)) return undefined;
  try {
    const { name } = JSON.parse(new TextDecoder().decode(readFileSync(path)));
    return typeof name === 'string' ? name : undefined;
  } catch (error) {
    throw invalid(`the project's name cannot be read from ${path} (${messageOf(error)}). Mend it, or use --project.`);
  }
}

/** The graph that a project would have in a namespace of its own. */
export function graphOfProject({ spec }: Project): Graph {
  return graphOf(new Directory(accept(emptyCatalog(), { id: spec.name, at: 0, project: outline(spec) })));
}
