/** What the gate's pages have in common. */

import { sha256 } from '../../common/hash.js';
import { Resource } from './assets.js';

const THEME = `
:root { color-scheme: light dark; --paper: #f7f5f0; --ink: #1e1c19; --soft: #5c574f; --line: #dcd7cc; --accent: #5b3a91 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #17161a; --ink: #eeebe5; --soft: #aaa5ae; --line: #39363f; --accent: #bda2ee }
}
body { margin: 0; background: var(--paper); color: var(--ink); font: 1.0625rem/1.55 system-ui, sans-serif }
`;

export function themed(rules: string): string {
  return (THEME + rules).replace(/\s*([{};,]|:(?= ))\s*/g, '$1').trim();
}

/** Lets an inline style or script through the content security policy. */
export function hashSource(text: string): string {
  return `'sha256-${sha256(text).toString('base64')}'`;
}

interface Contents {
  title: string;
  style: string;
  body: string;
  /** Directives for what it needs besides its style. */
  allowed?: readonly string[];
}

export function htmlDocument({ title, style, body, allowed = [] }: Contents): Resource {
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="robots" content="noindex">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${style}</style>
${body}
</html>
`;
  const policy = [
    "default-src 'none'",
    ...allowed,
    `style-src ${hashSource(style)}`,
    'img-src data:',
    "base-uri 'none'",
    // Otherwise any page could frame this one and put its visitors to work.
    "frame-ancestors 'self'",
  ];
  return new Resource(Buffer.from(html), {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
  });
}
