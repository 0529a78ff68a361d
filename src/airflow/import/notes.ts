import { TidegateError } from '../../model/base/errors.js';

/** What somebody should know about an imported DAG or asset. */
export interface Note {
  /** `untranslated`: it is missing from the file. `differs`: it is there, and will not behave quite as in Airflow. */
  kind: 'untranslated' | 'differs';
  text: string;
}

export function untranslated(text: string): Note {
  return { kind: 'untranslated', text };
}

export function differs(text: string): Note {
  return { kind: 'differs', text };
}

/** What `translate` gives. If Tidegate refuses that, there is nothing, and a note says `loss` and the reason. */
export function unlessRefused<T>(notes: Note[], loss: string, translate: () => T): T | undefined {
  try {
    return translate();
  } catch (error) {
    if (!(error instanceof TidegateError)) throw error;
    notes.push(untranslated(`${loss}: ${error.message}`));
    return undefined;
  }
}
