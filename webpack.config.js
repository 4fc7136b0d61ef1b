import { fileURLToPath } from 'node:url';

const inDist = (path) => fileURLToPath(new URL(`dist/${path}`, import.meta.url));

/** webpack bundles what tsc has emitted. Chunks stay whole: over Tor, each file is a round trip. */
const shared = {
  mode: 'production',
  context: inDist(''),
  target: ['web', 'es2022'],
  optimization: { splitChunks: false },
  performance: false,
};

const challengePage = {
  ...shared,
  name: 'page',
  entry: { challenge: './service-node/pages/challenge-script/main.js' },
  // The page stops at once without WebAssembly, so it has no use for the fallback arithmetic.
  resolve: { alias: { [inDist('sdk-ts/tokens/noble-arithmetic.js')]: false } },
  output: {
    path: inDist('page'),
    clean: true,
    publicPath: '/.well-known/postern/assets/',
    filename: '[name].[contenthash:12].js',
    chunkFilename: '[contenthash:12].js',
    assetModuleFilename: '[contenthash:12][ext]',
  },
};

/** The SDK for a page that has no bundler. */
const browserSdk = {
  ...shared,
  name: 'browser',
  entry: { postern: './sdk-ts/index.js', equix: './sdk-ts/equix/index.js' },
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

export default [challengePage, browserSdk];
