import { z } from 'zod';
import { type Airflow, at, type CallOptions } from './airflow.js';
import { ifMissing } from './errors.js';

/** What identifies an asset in Airflow. In Airflow 2 it has no name. */
export type AssetRef = z.infer<typeof assetRef>;
const assetRef = z.object({ id: z.int(), uri: z.string(), name: z.string().nullable().default(null) });

type Calling = Pick<CallOptions, 'signal' | 'retryFor'>;

/** In Airflow 3 these are the active assets: those that a DAG refers to. */
export async function assetRefs(airflow: Airflow, options: Calling): Promise<AssetRef[]> {
  const key = (await airflow.about(options)).api === 'v1' ? 'datasets' : 'assets';
  return airflow.all(`/${key}`, key, assetRef, { ...options, query: { order_by: 'id' } });
}

/** Whether the id still stands for the URI. */
export async function isAssetStill(airflow: Airflow, { id, uri }: AssetRef, options: Calling): Promise<boolean> {
  const { api } = await airflow.about(options);
  // Some proxies refuse the escaped slashes of /datasets/{uri}.
  const found =
    api === 'v1'
      ? await airflow.all('/datasets', 'datasets', assetRef, { ...options, query: { uri_pattern: uri } })
      : [await airflow.get(at`/assets/${id}`, assetRef, options).catch(ifMissing)];
  return found.some((each) => each?.id === id && each.uri === uri);
}
