import { type AssetRef, assetRefs, isAssetStill } from '../../../airflow/client/asset-refs.js';
import { messageOf, suggest } from '../../../model/base/errors.js';
import type { LogId } from '../../../model/base/ids.js';
import { MINUTE, SECOND } from '../../../model/base/time.js';
import { AssetMatcher, type MirroredAsset, matchKey } from './assets.js';
import type { Link } from './link.js';

/** How long a list of Airflow's assets is used: while it lacks one of ours, and otherwise. */
const [IF_LACKING, IF_WHOLE] = [30 * SECOND, 10 * MINUTE];
/** A suggestion compares a URI with every one of Airflow's. */
const SUGGESTED = 20;

/** Which of Airflow's assets each asset here stands for. */
export class AssetDirectory {
  private readonly matcher: AssetMatcher;
  private refs = new Map<LogId, AssetRef>();
  private dueAt = 0;
  /** Why an asset has no counterpart. */
  troubles = new Map<LogId, string>();

  constructor(
    private readonly link: Link,
    private readonly assets: MirroredAsset[],
  ) {
    this.matcher = new AssetMatcher(assets);
  }

  /** Lists Airflow's assets again, if that is due. The mirror works without the list, so a failure is only reported. */
  async refresh(): Promise<void> {
    if (Date.now() < this.dueAt) return;
    const { airflow, calling } = this.link;
    try {
      this.learn(await assetRefs(airflow, calling));
      this.dueAt = Date.now() + (this.troubles.size > 0 ? IF_LACKING : IF_WHOLE);
    } catch (error) {
      calling.signal.throwIfAborted();
      const message = `it could not be looked up among Airflow's assets: ${messageOf(error)}`;
      this.troubles = new Map(this.assets.flatMap(({ log }) => (this.refs.has(log) ? [] : [[log, message]])));
      this.dueAt = Date.now() + IF_LACKING;
    }
  }

  /** An event of an asset that seemed unknown shows that the list is out of date. */
  noteEventOf(log: LogId): void {
    if (this.troubles.has(log)) this.dueAt = Math.min(this.dueAt, Date.now());
  }

  /** It asks Airflow each time, since in a restored database the id may be that of another asset. */
  async find({ log }: MirroredAsset): Promise<AssetRef | undefined> {
    const ref = this.refs.get(log);
    if (!ref || (await isAssetStill(this.link.airflow, ref, this.link.calling))) return ref;
    this.refs.delete(log);
    this.dueAt = 0;
    await this.refresh();
    return this.refs.get(log);
  }

  private learn(all: AssetRef[]): void {
    this.refs = new Map();
    for (const ref of all) {
      for (const { log, uri } of this.matcher.of(ref))
        if (!this.refs.has(log) || matchKey(uri) === matchKey(ref.uri)) this.refs.set(log, ref);
    }
    const uris = all.map(({ uri }) => uri);
    const unknown = this.assets.filter(({ log }) => !this.refs.has(log));
    const remedy = ` If Airflow spells it otherwise, give that as the "uri" of airflow().`;
    this.troubles = new Map(
      unknown.map(({ log, uri }, index) => [
        log,
        `Airflow has no asset of this URI or name that a DAG refers to.${(index < SUGGESTED && suggest(uri, uris)) || ''}${remedy}`,
      ]),
    );
  }
}
