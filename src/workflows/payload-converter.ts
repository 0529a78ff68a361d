import {
  BinaryPayloadConverter,
  CompositePayloadConverter,
  JsonPayloadConverter,
  type Payload,
  UndefinedPayloadConverter,
} from '@temporalio/common';
import { clip, messageOf } from '../model/errors.js';
import { UNREADABLE } from '../model/messages.js';

const utf8 = new TextDecoder();

/** The SDK decodes UTF-8 in JavaScript, too slowly for the 40 MB that a full backlog brings in one activation. */
class NativeJsonConverter extends JsonPayloadConverter {
  override fromPayload<T>({ data }: Payload): T {
    return JSON.parse(utf8.decode(data ?? undefined));
  }
}

/** A signal is decoded before its handler runs, and a throw there would fail every workflow task from then on. */
class LenientPayloadConverter extends CompositePayloadConverter {
  constructor() {
    super(new UndefinedPayloadConverter(), new BinaryPayloadConverter(), new NativeJsonConverter());
  }

  override fromPayload<T>(...args: [payload: Payload, ...rest: never[]]): T {
    try {
      return super.fromPayload(...args);
    } catch (error) {
      return { [UNREADABLE]: clip(messageOf(error), 100) } as T;
    }
  }
}

export const payloadConverter = new LenientPayloadConverter();
