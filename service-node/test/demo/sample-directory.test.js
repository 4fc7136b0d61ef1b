import { expect, onTestFinished, test } from 'vitest';
import { platform } from '#platform';
import { openSampleDirectory } from '#service/demo/sample-directory.js';
import { lookUp } from '../../../sdk-ts/test/support/lookup.js';
import { postern, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';

test('the samples, small and large, are still there after their first certificates expire', async () => {
  let now = Date.UTC(2030, 0, 1) / 1000;
  const [clock, lines] = [() => now, []];
  const directory = await openSampleDirectory(scratchFolder(), (line) => lines.push(line), clock);
  onTestFinished(directory.close);
  await directory.settled();
  now += 3 * 86_400;
  await directory.settled();

  const settings = { directories: [directory.address] };
  for (const [at, points] of [
    [0, 3],
    [-1, 20],
  ]) {
    const found = await lookUp(
      directory.samples.at(at),
      settings,
      () => platform.createTransport(),
      clock,
    );
    expect(found.descriptor.introductionPoints).toHaveLength(points);
  }
  expect(lines).toEqual([]);
}, 180_000);

test('postern demo prints a lookup that works', async () => {
  const demo = startPostern(['demo', '--listen', '127.0.0.1:0']);
  const [, line] = await demo.says(/npx postern (lookup .*)\n/, 'stdout');
  const { status, stdout } = await postern(line.split(' '));
  expect([status, stdout]).toEqual([0, expect.stringMatching(/Published +yes.*effort 120/s)]);
  expect(await demo.stop('SIGINT')).toMatchObject({ status: 0, stderr: '' });
});
