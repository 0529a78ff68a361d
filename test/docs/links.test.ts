import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { pages, readPage, root } from './pages.js';

function linksIn({ path, prose }) {
  return [...prose.replace(/`[^`\n]*`/g, '').matchAll(/\]\(([^)\s]+)\)/g)]
    .filter(([, link]) => !/^[a-z]+:/.test(link))
    .map(([, link]) => {
      const [file, anchor] = link.split('#');
      return { link, anchor, target: file ? posix.join(posix.dirname(path), file) : path };
    });
}

/** As GitHub makes them from headings. */
function anchorsOf(path) {
  return [...readPage(path).prose.matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

test.each(pages)('the relative links of $path resolve', (page) => {
  const broken = linksIn(page).filter(
    ({ target, anchor }) => !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test('the README links to every page', () => {
  const [readme, ...manual] = pages;
  const linked = linksIn(readme).map(({ target }) => target);
  expect(manual.map(({ path }) => path).filter((path) => !linked.includes(path))).toEqual([]);
});
