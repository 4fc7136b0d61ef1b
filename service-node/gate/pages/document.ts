/** What all the gate's documents have in common. */

import type { OutgoingHttpHeaders } from 'node:http';
import { sha256 } from '../../common/hash.js';
import { Resource } from './resource.js';
import type { Language } from './wording.js';

const THEME = `
:root { color-scheme: light dark; --paper: #f7f5f0; --ink: #1e1c19; --soft: #5c574f; --line: #dcd7cc; --accent: #5b3a91 }
@media (prefers-color-scheme: dark) {
  :root { --paper: #17161a; --ink: #eeebe5; --soft: #aaa5ae; --line: #39363f; --accent: #bda2ee }
}
body { margin: 0; background: var(--paper); color: var(--ink); font: 1.0625rem/1.55 system-ui, sans-serif; overflow-wrap: anywhere }
`;

export function themed(rules: string): string {
  return (THEME + rules).replace(/\s*([{};,]|:(?= ))\s*/g, '$1').trim();
}

/** For an element's content, or an attribute in double quotes. */
export function asText(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Lets an inline style or script through the content security policy. */
export function hashSource(text: string): string {
  return `'sha256-${sha256(text).toString('base64')}'`;
}

export interface Contents {
  language: Language;
  /** Text, unlike the body. */
  title: string;
  style: string;
  body: string;
  /** Directives for what it needs besides its style. */
  directives?: readonly string[];
  /** Otherwise no other site may frame it, and so put its visitors to work. */
  isHarmless?: boolean;
  headers?: OutgoingHttpHeaders;
}

export function htmlDocument(contents: Contents): Resource {
  const { language, title, style, body, directives = [], isHarmless, headers } = contents;
  const html = `<!doctype html>
<html lang="${language.code}" dir="${asText(language.words.direction)}">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>${asText(title)}</title>
<style>${style}</style>
${body}
`;
  const policy = [
    "default-src 'none'",
    ...directives,
    `style-src ${hashSource(style)}`,
    "img-src 'self' data:",
    "base-uri 'none'",
    ...(isHarmless ? [] : ["frame-ancestors 'self'"]),
  ];
  return new Resource(Buffer.from(html), {
    'content-type': 'text/html; charset=utf-8',
    'content-security-policy': policy.join('; '),
    'x-robots-tag': 'noindex',
    ...headers,
  });
}
