import { Failure, shout } from '../lib/script.js';

/** @typedef {{ title: string, skipped: boolean, needsSharedFolder?: boolean }} Test */
/** @typedef {{ fullName: string, status: string, meta: { needsSharedFolder?: boolean } }} VitestTest */
/** @typedef {{ title: string, tests: { status: string, projectName: string }[] }} Spec */
/** @typedef {{ title?: string, specs?: Spec[], suites?: Suite[] }} Suite */

/**
 * @param {{ testResults: { assertionResults: VitestTest[] }[] }} report from vitest's JSON reporter
 * @returns {Test[]}
 */
export function vitestTests(report) {
  return report.testResults
    .flatMap((file) => file.assertionResults)
    .map(({ fullName, status, meta }) => ({
      title: fullName,
      skipped: status !== 'passed' && status !== 'failed',
      needsSharedFolder: meta.needsSharedFolder === true,
    }));
}

/**
 * @param {Suite} suite from Playwright's JSON reporter, or the whole report
 * @param {string[]} [parents]
 * @returns {Test[]}
 */
export function playwrightTests({ title = '', specs = [], suites = [] }, parents = []) {
  const own = specs.flatMap((spec) =>
    spec.tests.map(({ status, projectName }) => ({
      title: [projectName, ...parents, title, spec.title].filter(Boolean).join(' > '),
      skipped: status === 'skipped',
    })),
  );
  return [...own, ...suites.flatMap((suite) => playwrightTests(suite, [...parents, title]))];
}

/**
 * Names the skipped tests of a run that had no failure, and returns a count for the summary. Under
 * CI a skip throws, unless the test reads public vectors from ../shared and that folder is absent.
 * @param {Test[]} tests
 * @param {{ ci: boolean, hasSharedFolder: boolean }} environment
 */
export function judgeSkips(tests, { ci, hasSharedFolder }) {
  const skipped = tests.filter((test) => test.skipped);
  if (skipped.length === 0) return `${tests.length} passed`;
  shout(skipped.map(({ title }) => `SKIPPED: ${title}`));
  const unexcused = skipped.filter((test) => hasSharedFolder || !test.needsSharedFolder);
  if (ci && unexcused.length > 0) {
    throw new Failure(`${unexcused.length} skipped, and under CI a skip is a failure`);
  }
  return `${tests.length - skipped.length} passed, ${skipped.length} SKIPPED`;
}
