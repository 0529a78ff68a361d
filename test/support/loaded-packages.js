import { createRequire } from 'node:module';

// Imports a module, then prints the Temporal packages that it loaded. They are CommonJS, so they are in this cache.
await import(process.argv[2]);
const paths = Object.keys(createRequire(import.meta.url).cache).map((path) => path.replaceAll('\\', '/'));
console.log(JSON.stringify([...new Set(paths.flatMap((path) => path.match(/@temporalio\/[^/]+/g) ?? []))]));
