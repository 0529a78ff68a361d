import { invalid } from '../../model/base/errors.js';
import type { Json, JsonObject } from '../../model/base/json.js';
import { MAIN, marksOf, type Owner } from './names.js';
import { refuseSecrets, type SecretFinder } from './secrets.js';

type Quantities = Record<string, string>;

export interface Resources {
  requests: Quantities;
  limits: Quantities;
}

type Variable = { name: string; value?: string; valueFrom?: Json };

export interface Container {
  name?: string;
  image?: string;
  command?: string[];
  args?: string[];
  env?: Variable[];
  resources?: Partial<Resources>;
  volumeMounts?: Json[];
}

export interface Template {
  metadata?: { labels?: JsonObject; annotations?: JsonObject };
  spec?: { containers?: Container[]; initContainers?: Container[]; volumes?: Json[]; serviceAccountName?: string };
}

export interface PodRequest {
  image?: string;
  command?: string[];
  args?: string[];
  /** Null removes a variable of the template. */
  env: Record<string, string | null>;
  /** A function of the context may have read its values anywhere, so they all count as secrets. */
  isEnvComputed: boolean;
  resources: Resources;
  serviceAccount?: string;
  template: Template;
}

/** Kubernetes replaces this with the value of a variable. */
const REFERENCE = /(\$\([\w.-]+\))/;

const VOLUME = 'tidegate';
const FOLDER = '/var/run/tidegate';
const OUTPUT = '/dev/termination-log';

/** The keys of the Job's Secret that the main container sees as files. */
export const FILES = { context: 'context.json', events: 'events.jsonl' };

/** The cluster removes a Job that no worker came back for. */
const KEEP_SECONDS = 7 * 24 * 3600;

/** The task's own container in a template is named `main`, or has no name. */
export function mainOf({ spec }: Template): Container | undefined {
  const all = spec?.containers ?? [];
  return all.find(({ name }) => name === MAIN) ?? all.find(({ name }) => name === undefined);
}

/** The Job, and the values that it reads from the Secret of the same name. */
export function buildJob(
  request: PodRequest,
  name: string,
  owner: Owner,
  finder: SecretFinder,
): { job: object; secrets: Record<string, string> } {
  const { metadata, spec = {} } = request.template;
  const vault = new Vault(name, finder);
  const given = mainOf(request.template);
  const sidecars = (spec.containers ?? []).filter((each) => each !== given);
  const marks = marksOf(owner);
  const template = {
    metadata: {
      ...metadata,
      labels: { ...metadata?.labels, ...marks.labels },
      annotations: {
        // An eviction to shrink the cluster would throw the task's work away.
        'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
        ...metadata?.annotations,
        ...marks.annotations,
      },
    },
    spec: {
      ...spec,
      restartPolicy: 'Never',
      serviceAccountName: request.serviceAccount ?? spec.serviceAccountName,
      initContainers: spec.initContainers?.map((each) => vault.hideIn(each)),
      containers: [mainContainer(request, given ?? {}, vault), ...sidecars.map((each) => vault.hideIn(each))],
      volumes: [
        ...(spec.volumes ?? []),
        { name: VOLUME, secret: { secretName: name, items: Object.values(FILES).map((key) => ({ key, path: key })) } },
      ],
    },
  };
  const withoutMoved = (each: Container): object => ({ ...each, command: [], args: [], env: [] });
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((list) => list?.map(withoutMoved));
  refuseSecrets({ metadata, spec: { ...spec, containers, initContainers } }, 'template', finder);
  const job = {
    apiVersion: 'batch/v1',
    kind: 'Job',
    // Queues and policies, such as Kueue's, read the Job's own labels.
    metadata: { name, labels: template.metadata.labels, annotations: marks.annotations },
    // Only the task's own retries may run the command again.
    spec: { backoffLimit: 0, ttlSecondsAfterFinished: KEEP_SECONDS, template },
  };
  return { job, secrets: vault.secrets };
}

function mainContainer(request: PodRequest, given: Container, vault: Vault): object {
  const image = request.image ?? given.image;
  if (image === undefined) throw invalid(`it needs an image, as in { image: 'trainer:3' }.`);
  const variables = {
    TIDEGATE_CONTEXT: `${FOLDER}/${FILES.context}`,
    TIDEGATE_EVENTS: `${FOLDER}/${FILES.events}`,
    TIDEGATE_OUTPUT: OUTPUT,
  };
  const isReplaced = ({ name }: Variable): boolean =>
    Object.hasOwn(request.env, name) || Object.hasOwn(variables, name);
  const base = vault.hideIn({ ...given, env: given.env?.filter((each) => !isReplaced(each)) });
  const env = Object.entries(request.env).flatMap(([name, value]): Variable[] => {
    if (value === null || Object.hasOwn(variables, name)) return [];
    return [
      request.isEnvComputed || vault.finder.isLikely(value, name)
        ? vault.keep(value, name)
        : { name, value: literal(value) },
    ];
  });
  const moved: Variable[] = [];
  const words = (list: string[] | undefined): string[] | undefined =>
    list?.map((word, n) => (vault.isSecretWord(list, n) ? vault.refer(word, moved) : literal(word)));
  const [command, args] = [words(request.command), words(request.args)];
  const all = [...moved, ...env, ...(base.env ?? [])];
  const isSet = Object.hasOwn(request.env, 'PYTHONUNBUFFERED') || all.some(({ name }) => name === 'PYTHONUNBUFFERED');
  const own = Object.entries({ ...(isSet ? {} : { PYTHONUNBUFFERED: '1' }), ...variables });
  return {
    ...base,
    name: MAIN,
    image,
    command: command ?? base.command,
    // The template's arguments were meant for the template's command.
    args: args ?? (command ? undefined : base.args),
    env: [...own.map(([name, value]) => ({ name, value })), ...all],
    resources: {
      ...given.resources,
      requests: { ...given.resources?.requests, ...request.resources.requests },
      limits: { ...given.resources?.limits, ...request.resources.limits },
    },
    volumeMounts: [...(given.volumeMounts ?? []), { name: VOLUME, mountPath: FOLDER, readOnly: true }],
    terminationMessagePath: OUTPUT,
    terminationMessagePolicy: 'File',
  };
}

/** Kubernetes would replace `$(NAME)` and `$$`, so that text from an event could read a secret. */
function literal(text: string): string {
  return /\$[$(]/.test(text) ? text.replaceAll('$', '$$$$') : text;
}

/** Gathers the values that must stay out of the Job. */
class Vault {
  readonly secrets: Record<string, string> = {};
  private count = 0;

  constructor(
    private readonly secretName: string,
    readonly finder: SecretFinder,
  ) {}

  keep(value: string, name = `TIDEGATE_SECRET_${this.count}`): Variable {
    const key = `value-${this.count++}`;
    this.secrets[key] = value;
    return { name, valueFrom: { secretKeyRef: { name: this.secretName, key } } };
  }

  /** A reference to a new variable, which Kubernetes replaces with the value when the container starts. */
  refer(value: string, variables: Variable[]): string {
    const variable = this.keep(value);
    variables.push(variable);
    return `$(${variable.name})`;
  }

  /** A flag can tell what its value is, as in `--password=x` and `--password x`. */
  isSecretWord(words: string[], n: number): boolean {
    const word = words[n] as string;
    const [, flag, value] = /^--?([\w-]+)=(.+)$/s.exec(word) ?? [];
    const before = word.startsWith('-') ? undefined : /^--([\w-]+)$/.exec(words[n - 1] ?? '')?.[1];
    return this.finder.isLikely(word, before) || (value !== undefined && this.finder.isLikely(value, flag));
  }

  /** A container of the template, whose own references stay as they are. */
  hideIn(container: Container): Container {
    const moved: Variable[] = [];
    const hide = (text: string, name?: string): string =>
      String(text)
        .split(REFERENCE)
        .map((part, n) =>
          n % 2 === 0 && part !== '' && this.finder.isLikely(part, name) ? this.refer(part, moved) : part,
        )
        .join('');
    const [command, args] = [container.command, container.args].map((list) =>
      list
        ?.map(String)
        .map((word, n, words) =>
          !REFERENCE.test(word) && this.isSecretWord(words, n) ? this.refer(word, moved) : hide(word),
        ),
    );
    const env = (container.env ?? []).map((each) =>
      each.value === undefined || each.value === null ? each : { ...each, value: hide(each.value, each.name) },
    );
    return { ...container, command, args, env: [...moved, ...env] };
  }
}
