import { condition, continueAsNew, setDefaultSignalHandler } from '@temporalio/workflow';
import { fold } from '../core/catalog/fold.js';
import type { Catalog } from '../model/catalog.js';

/** Clients read the catalog from this workflow's history. All that it does itself is keep that history short. */
export async function tidegateCatalog(catalog: Catalog): Promise<never> {
  let next = catalog;
  let signalled = false;
  setDefaultSignalHandler((name, body) => {
    next = fold(next, { name, body });
    signalled = true;
  });
  await condition(() => signalled);
  return continueAsNew<typeof tidegateCatalog>(next);
}
