/** The blocks of the install page need the files of a release, so `npm run test:release` has them. */
export const INSTALL = [
  {
    page: 'docs/operator/install.md',
    why: 'its blocks need a whole release',
    see: ['e2e/release/manual.check.js', 'blocks that were not followed'],
  },
];
