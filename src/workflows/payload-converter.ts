import { DefaultPayloadConverter, type Payload } from '@temporalio/common';
import { clip, messageOf } from '../model/errors.js';
import { UNREADABLE } from '../model/messages.js';

/** A signal is decoded before its handler runs, and a throw there would fail every workflow task from then on. */
class LenientPayloadConverter extends DefaultPayloadConverter {
  override fromPayload<T>(...args: [payload: Payload, ...rest: never[]]): T {
    try {
      return super.fromPayload(...args);
    } catch (error) {
      return { [UNREADABLE]: clip(messageOf(error), 100) } as T;
    }
  }
}

export const payloadConverter = new LenientPayloadConverter();
