import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readEventFile } from '../../src/cli/event-file.js';
import { folder } from './support.js';

const read = (content) => readEventFile(join(folder({ 'events.jsonl': content }).cwd, 'events.jsonl'));

test('a byte order mark, CRLF and blank lines read like a clean file, and keep their line numbers', async () => {
  const { events, label } = await read(
    '\ufeff{"id":"é"}\r\n\r\n  \r\n{"extra":{"n":"12345678901234567890","x":0.12345678901234567}}',
  );
  expect(events).toEqual([{ id: 'é' }, { extra: { n: '12345678901234567890', x: 0.12345678901234566 } }]);
  expect(label(1)).toMatch(/events\.jsonl line 4$/);
});

test.each([
  ['broken JSON', '{"id":', 'it is not JSON'],
  ['an array', '[{}]', 'it must be an object'],
  ['a field outside extra', '{"rows":1}', 'the event has the unknown field "rows".*go in extra'],
  ['Latin-1', Buffer.from('{"id":"é"}', 'latin1'), 'it is not UTF-8'],
  ['UTF-16', Buffer.from('{}', 'utf16le'), 'it is not UTF-8'],
  ['an integer that would be rounded', '{"extra":{"n":9007199254740993}}', 'it has the number 9007199254740993'],
])('%s is refused with its line', async (_, line, message) => {
  await expect(read(Buffer.concat([Buffer.from('{}\n'), Buffer.from(line)]))).rejects.toThrow(
    new RegExp(`events\\.jsonl line 2: ${message}.* Nothing was published\\.$`),
  );
});
