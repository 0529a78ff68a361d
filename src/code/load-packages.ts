import { existsSync, statSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { isAbsolute, join, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { ImportKind, OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from 'esbuild';
import { resolve } from 'import-meta-resolve';
import { suggest } from '../model/base/errors.js';

const OUR_ENTRIES = new Map([
  ['tidegate', 'dist/joined/index.js'],
  ['tidegate/client', 'dist/joined/client.js'],
  ['tidegate/watchers', 'dist/joined/watchers.js'],
  ['tidegate/dbt', 'dist/joined/dbt.js'],
  ['tidegate/testing', 'dist/joined/testing.js'],
  ['tidegate/package.json', 'package.json'],
]);
const PACKAGE_ROOT = new URL('../../', import.meta.url);
const ASKING_ESBUILD = Symbol('asking esbuild');

/** Each path or URL by which a bundle names a package, with the name that stood in its source. */
export type Packages = [place: string, name: string][];

/** The files under `checkout` get their packages as a file in the folder `from` would. */
export interface Borrow {
  checkout: string;
  from: string;
}

/**
 * Leaves packages out of the bundle, named by absolute path, because the bundle runs from another folder.
 * `names` receives the name that the user wrote for each path.
 */
export function externalPackages(names: Map<string, string>, borrow?: Borrow): Plugin {
  return {
    name: 'external-packages',
    setup(build) {
      build.onResolve({ filter: /^[^.]/ }, async (args) => {
        if (args.pluginData === ASKING_ESBUILD || isAbsolute(args.path)) return undefined;
        const result = await resolvePackage(build, args, borrow);
        if (result.external && result.path) names.set(result.path, args.path);
        return result;
      });
    },
  };
}

async function resolvePackage(build: PluginBuild, args: OnResolveArgs, borrow?: Borrow): Promise<OnResolveResult> {
  const { path: name, importer, kind, resolveDir } = args;
  if (isBuiltin(name)) return { external: true };
  if (/^tidegate(\/|$)/.test(name)) {
    const entry = OUR_ENTRIES.get(name);
    if (entry) return external(fileURLToPath(new URL(entry, PACKAGE_ROOT)), kind);
    return { errors: [{ text: `there is no "${name}".${suggest(name, OUR_ENTRIES.keys())}` }] };
  }

  const borrows = borrow && importer.startsWith(borrow.checkout + sep) && !name.startsWith('#');
  const borrowed = borrows ? resolveAsNode(name, join(borrow.from, 'index.js'), kind) : undefined;
  const byNode = borrowed ?? resolveAsNode(name, importer, kind);
  // esbuild also knows the aliases in tsconfig.json, and paths that leave out their extension.
  const found = byNode ?? (await build.resolve(name, { importer, kind, resolveDir, pluginData: ASKING_ESBUILD })).path;
  if (found) {
    const isPackage = /[/\\]node_modules[/\\]/.test(found) || (byNode && !/^(#|file:)/.test(name));
    // A workspace's package may point at TypeScript, which Node cannot run.
    return isPackage && !/\.[cm]?tsx?$/.test(found) ? external(found, kind) : { path: found };
  }

  const ours = /^zod(\/|$)/.test(name) && resolveAsNode(name, fileURLToPath(import.meta.url), kind);
  if (ours) return external(ours, kind);
  // The code may be ready for this to fail, as it is for an optional package.
  if (kind !== 'import-statement') return { external: true };
  const packageName = /^(@[^/]+\/)?\w[^/]*/.exec(name)?.[0];
  const remedy = packageName ? `Check the name, or run "npm install ${packageName}".` : 'Check the name.';
  return { errors: [{ text: `cannot find "${name}". ${remedy}` }] };
}

/**
 * Points an earlier bundle at this Tidegate, and at the packages of the folder `from` where its own are gone. An upgrade
 * moves them under pnpm and npx, whose paths hold the version.
 */
export function relink(bundle: string, packages: Packages, from: string): string {
  return packages.reduce((code, [place, name]) => {
    const kind = place.startsWith('file:') ? 'import-statement' : 'require-call';
    const entry = OUR_ENTRIES.get(name);
    if (!entry && existsSync(isRequire(kind) ? place : new URL(place))) return code;
    const found = entry
      ? fileURLToPath(new URL(entry, PACKAGE_ROOT))
      : (resolveAsNode(name, join(from, 'index.js'), kind) ??
        resolveAsNode(name, fileURLToPath(import.meta.url), kind));
    return found ? code.replaceAll(JSON.stringify(place), () => JSON.stringify(external(found, kind).path)) : code;
  }, bundle);
}

function resolveAsNode(name: string, importer: string, kind: ImportKind): string | undefined {
  try {
    const path = isRequire(kind)
      ? createRequire(importer).resolve(name)
      : fileURLToPath(resolve(name, pathToFileURL(importer).href));
    return statSync(path).isFile() ? path : undefined;
  } catch {
    return undefined;
  }
}

function external(path: string, kind: ImportKind): OnResolveResult {
  return { path: isRequire(kind) ? path : pathToFileURL(path).href, external: true };
}

function isRequire(kind: ImportKind): boolean {
  return kind === 'require-call' || kind === 'require-resolve';
}
