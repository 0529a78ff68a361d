import fc from 'fast-check';

export const HOUR = 3_600_000;

const CHANGES = [
  ['UTC', '2027-01-01'],
  ['Asia/Kathmandu', '2021-01-01'],
  ['America/New_York', '2026-03-08'],
  ['America/New_York', '2026-11-01'],
  ['Australia/Lord_Howe', '2026-04-04'],
  ['Australia/Lord_Howe', '2026-10-03'],
  ['America/Santiago', '2026-04-05'],
  ['America/Santiago', '2026-09-06'],
  ['America/Havana', '2026-11-01'],
  ['America/St_Johns', '2010-11-07'],
  ['Pacific/Chatham', '2026-09-26'],
  ['Antarctica/Troll', '2026-10-25'],
  ['Pacific/Apia', '2011-12-30'],
];

/** A zone, and an instant within two days of an awkward date in it. */
export const moments = fc
  .tuple(fc.constantFrom(...CHANGES), fc.integer({ min: -96, max: 192 }), fc.constantFrom(-1, 0, 1))
  .map(([[zone, date], quarters, millis]) => ({ zone, at: Date.parse(date) + (quarters * HOUR) / 4 + millis }));
