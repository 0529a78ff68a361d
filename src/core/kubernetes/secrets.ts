import { invalid } from '../../model/base/errors.js';
import { isRecord } from '../../model/base/json.js';

export interface SecretFinder {
  /** Whether the text holds a value that logs would mask. */
  isKnown(text: string): boolean;
  /** Also true if the text, or the name that it is the value of, looks like a secret's. */
  isLikely(text: string, name?: string): boolean;
}

/** A password such as "postgres" is also the name of many things, which does not give it away. */
const NAMES_A_THING =
  /^(?:name|\w+Name|namespace|image|kind|apiVersion|key|path|\w+Path|workingDir|serviceAccount|labels|matchLabels|selector|nodeSelector|affinity|tolerations)$/;

/** What Kubernetes, a shell or Argo fills in later, as in `postgres://app:$(PASSWORD)@db`. */
const PLACEHOLDER = /\$\([\w.-]+\)|\$\{\w+\}|(?<=:)\$\w+(?=@)|\{\{[^{}]*\}\}/;

/** Throws if any text in `value` holds a secret, since everybody who may read the object would see it. */
export function refuseSecrets(value: unknown, path: string, finder: SecretFinder): void {
  if (typeof value === 'string' && value.split(PLACEHOLDER).some((part) => finder.isKnown(part))) {
    throw invalid(
      `${path} holds a secret, which anyone who can read the object would see. Put it in a Kubernetes Secret, and refer to that.`,
    );
  }
  if (Array.isArray(value)) for (const [n, item] of value.entries()) refuseSecrets(item, `${path}[${n}]`, finder);
  else if (isRecord(value)) {
    for (const [key, item] of Object.entries(value))
      if (!NAMES_A_THING.test(key)) refuseSecrets(item, `${path}.${key}`, finder);
  }
}
