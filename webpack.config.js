import { readdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { addNotices } from './scripts/build/notices.js';
import { packExtension } from './scripts/build/xpi.js';

const inDist = (path) => fileURLToPath(new URL(`dist/${path}`, import.meta.url));

/** webpack bundles what tsc has emitted. Chunks stay whole: over Tor, each file is a round trip. */
const shared = {
  mode: 'production',
  context: inDist(''),
  target: ['web', 'es2022'],
  optimization: { splitChunks: false },
  performance: false,
};

/** For bundles that can do nothing without WebAssembly anyway. */
const withoutFallbackArithmetic = {
  alias: { [inDist('sdk-ts/tokens/noble-arithmetic.js')]: false },
};

const CHALLENGE = 'service-node/gate/pages/challenge-script';
const inline = inDist(`${CHALLENGE}/platform.js`);

/** Else webpack writes the file's path there, which even as dead code sways the minifier's names. */
const withoutModuleUrl = (compiler) =>
  new compiler.webpack.DefinePlugin({ 'import.meta.url': 'undefined' }).apply(compiler);

/** The gate packs these into one file as it starts, with the words of each language. */
const challengePage = {
  ...shared,
  name: 'page',
  entry: { challenge: `./${CHALLENGE}/main.js`, worker: './sdk-ts/platform/web-worker.js' },
  resolve: {
    alias: {
      [inDist('sdk-ts/platform/web.js')]: inline,
      [inDist('sdk-ts/equix/module.js')]: inline,
    },
  },
  // The worker is handed its module, and has no address from which to find one.
  module: { parser: { javascript: { url: false } } },
  plugins: [withoutModuleUrl],
  output: { path: inDist('page'), clean: { keep: /^keep/ } },
};

const KEEP = 'service-node/gate/pages/keep-script';

/** So that no module in `keep.js`, whoever it was written for, tells the gate the page's address. */
const withQuietFetch = (compiler) => {
  const fetch = [inDist(`${KEEP}/quiet-fetch.js`), 'quietFetch'];
  new compiler.webpack.ProvidePlugin({ fetch }).apply(compiler);
};

const keepStub = {
  ...shared,
  name: 'keep',
  entry: { keep: `./${KEEP}/main.js` },
  plugins: [withQuietFetch],
  output: { path: inDist('page/keep'), clean: true },
};

/** Modules, since the browser loads those without a tag in the page or a global. */
const keepSolver = {
  ...shared,
  name: 'keep-solver',
  entry: { solver: `./${KEEP}/solver.js`, worker: './sdk-ts/platform/web-worker.js' },
  resolve: { alias: { [inDist('sdk-ts/platform/web.js')]: inDist(`${KEEP}/platform.js`) } },
  plugins: [withQuietFetch],
  experiments: { outputModule: true },
  output: {
    publicPath: '/.well-known/postern/assets/',
    filename: '[name].[contenthash:12].js',
    chunkFilename: '[contenthash:12].js',
    assetModuleFilename: '[contenthash:12][ext]',
    path: inDist('page/keep-solver'),
    clean: true,
    library: { type: 'module' },
  },
};

/** The SDK for a page that has no bundler. */
const browserSdk = {
  ...shared,
  name: 'browser',
  entry: {
    postern: './sdk-ts/index.js',
    equix: './sdk-ts/equix/index.js',
    lookup: './sdk-ts/lookup/index.js',
  },
  plugins: [addNotices],
  experiments: { outputModule: true },
  output: {
    path: inDist('browser'),
    clean: true,
    library: { type: 'module' },
    filename: '[name].js',
    chunkFilename: '[contenthash:12].js',
    assetModuleFilename: '[contenthash:12][ext]',
  },
};

const catalogues = readdirSync(new URL('extension/_locales', import.meta.url))
  .map((folder) => `_locales/${folder}/messages.json`)
  .map((name) => [name, `extension/${name}`]);

/** Not minified, so that the add-on can be read as it is installed. */
const extension = {
  ...shared,
  name: 'extension',
  entry: {
    background: './extension/background/main.js',
    popup: './extension/popup/popup.js',
    options: './extension/options/options.js',
    lookup: './extension/lookup/lookup.js',
  },
  resolve: withoutFallbackArithmetic,
  optimization: { ...shared.optimization, minimize: false, chunkIds: 'named', moduleIds: 'named' },
  output: {
    path: inDist('xpi'),
    clean: true,
    publicPath: '/',
    chunkFilename: 'chunk.[name].js',
    assetModuleFilename: '[name][ext]',
  },
  plugins: [
    addNotices,
    packExtension('postern.xpi', {
      'manifest.json': 'extension/manifest.json',
      ...Object.fromEntries(catalogues),
      'languages.json': 'extension/ui/languages.json',
      'globe.svg': 'extension/icons/globe.svg',
      'icons/32.png': 'extension/icons/32.png',
      'icons/96.png': 'extension/icons/96.png',
      'popup.html': 'extension/popup/popup.html',
      'options.html': 'extension/options/options.html',
      'lookup.html': 'extension/lookup/lookup.html',
      'style.css': 'extension/ui/style.css',
    }),
  ],
};

export default [challengePage, keepStub, keepSolver, browserSdk, extension];
