import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseRoles } from '../../src/http/sign-in/roles-file.js';
import { blocksIn, documentsIn, pages } from './pages.js';

// test/upgrades makes the change that the diff shows.
const CHECKED = ['ts', 'sh', 'python', 'yaml', 'dockerfile', 'diff'];
const NOT_CODE = ['text', 'mermaid'];

test('every block is in a language that a test checks, or is not code', () => {
  const others = pages
    .flatMap(({ blocks }) => blocks)
    .filter(({ language }) => ![...CHECKED, ...NOT_CODE].includes(language));
  expect(others.map(({ path, line, language }) => `${path}:${line} ${language}`)).toEqual([]);
});

test.each(blocksIn('sh'))('the shell at $path:$line parses', async ({ code }) => {
  expect(await execa('sh', ['-n'], { input: code, reject: false })).toMatchObject({ stderr: '', exitCode: 0 });
});

test('the Python compiles', async () => {
  const script = `import json, sys
for block in json.load(sys.stdin):
    compile("\\n" * block["line"] + block["code"], "<" + block["path"] + ">", "exec")
    print(block["path"])`;
  const blocks = blocksIn('python');
  const compiled = await execa('python3', ['-c', script], { input: JSON.stringify(blocks), reject: false });
  expect(compiled).toMatchObject({ stderr: '', stdout: blocks.map(({ path }) => path).join('\n') });
});

const isRoles = ({ path }) => path === 'docs/operations/sign-in.md';

test.each(blocksIn('yaml').filter(isRoles))('the YAML at $path:$line is a roles file', (block) => {
  expect(parseRoles(block.code, block.path, [])).toHaveLength(documentsIn(block)[0].length);
});

test.each(blocksIn('yaml').filter((block) => !isRoles(block)))(
  'the YAML at $path:$line parses as Kubernetes objects',
  (block) => {
    const object = { apiVersion: expect.any(String), kind: expect.any(String), metadata: { name: expect.any(String) } };
    // The objects of RBAC have no spec. A real API server takes them in test/tasks/kubernetes.
    for (const document of documentsIn(block))
      expect(document).toMatchObject(
        /Role|Account/.test(document.kind) ? object : { ...object, spec: expect.any(Object) },
      );
  },
);

test.each(blocksIn('yaml').filter(({ path }) => path === 'docs/guides/argo-events.md'))(
  "the sensor at $path:$line depends on its event source's events",
  (block) => {
    const [source, sensor] = documentsIn(block);
    const { service, ...kinds } = source.spec;
    const offered = Object.values(kinds).flatMap((events) => Object.keys(events));
    expect(sensor.spec.dependencies).toMatchObject(
      offered.map((eventName) => ({ eventSourceName: source.metadata.name, eventName })),
    );
  },
);
