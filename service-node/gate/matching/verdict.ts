/** For how many of the ways to read a request a condition holds. */

export type Verdict = 'none' | 'some' | 'all';

export function verdictOver<Reading>(
  readings: readonly Reading[],
  judge: (reading: Reading) => Verdict,
): Verdict {
  const verdicts = readings.map(judge);
  if (verdicts.every((it) => it === 'none')) return 'none';
  return verdicts.every((it) => it === 'all') ? 'all' : 'some';
}
