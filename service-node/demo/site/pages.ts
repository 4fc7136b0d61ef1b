import { ARTICLES, type Article, PAPER, searchArticles } from './articles.js';
import { PICTURE_HEIGHT, PICTURE_WIDTH } from './pictures.js';

export const PASSWORD = 'postern';
export const MAX_NAME_LENGTH = 80;
export const MAX_LETTER_LENGTH = 2000;
export const MAX_UPLOAD_MIB = 8;

export interface Page {
  title: string;
  main: Markup;
}

export interface Letter {
  name: string;
  text: string;
}

/** The whole document. `reader` is the name of whoever is logged in. */
export function layout({ title, main }: Page, reader: string | undefined): Markup {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · ${PAPER}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/style.css">
<link rel="alternate" type="application/rss+xml" href="/feed.xml" title="${PAPER}">
<header>
  <a class="masthead" href="/">${PAPER}</a>
  <p>News from a small island, in all weathers</p>
  <nav aria-label="Sections">
    <a href="/">News</a> <a href="/letters">Letters</a> <a href="/upload">Send a file</a>
    <a href="/live">Live</a> <a href="/search">Search</a>
    <a href="/login" id="account">${reader ?? 'Log in'}</a>
  </nav>
</header>
<main>${main}</main>
<footer>
  Postern's sample site. The paper, the island and the news are fiction. <a href="/feed.xml">Feed</a>
</footer>
</html>
`;
}

/** A page of one column, headed by its title. */
export function plainPage(title: string, body: Markup): Page {
  return { title, main: html`<div class="column"><h1>${title}</h1>${body}</div>` };
}

export function frontPage(): Page {
  const stories = ARTICLES.map(
    (article, index) => html`
  <article class="story${index === 0 ? ' lead' : ''}">${image(article)}${teaser(article)}</article>`,
  );
  const main = html`<div class="front">
  <aside class="welcome panel">
    <h1>You came through the Postern gate</h1>
    <p>This is an ordinary site with the gate in front of it. If you were challenged, your browser
      did a little work for an anonymous token and spent it on a pass. The site saw neither.</p>
    <ul>
      <li><a href="/articles/night-ferry#tokens">Read an article</a>: the pass covers it, with no more work.</li>
      <li><a href="/letters">Write a letter</a> or <a href="/upload">send a file</a>.</li>
      <li>Watch a <a href="/live">WebSocket and an event stream</a> pass through.</li>
      <li><a href="/login">Log in</a>: the site's own cookies work as usual, and members go first.</li>
      <li>Delete this site's cookies and reload to meet the gate again.</li>
    </ul>
  </aside>${stories}
</div>`;
  return { title: 'Front page', main };
}

export function articlePage(article: Article): Page {
  const sections = article.sections.map(
    ({ id, heading, text }) => html`
  <section id="${id}"><h2><a href="#${id}">${heading}</a></h2><p>${text}</p></section>`,
  );
  const main = html`<article class="column">
  <p class="desk">${article.desk}</p>
  <h1>${article.title}</h1>
  <p class="summary">${article.summary}</p>
  ${image(article)}${sections}
</article>`;
  return { title: article.title, main };
}

export function searchPage(query: string): Page {
  const form = html`<form action="/search" role="search">
  <label>Words to find <input type="search" name="q" value="${query}" required></label>
  <button>Search</button>
</form>`;
  if (query.trim() === '') return plainPage('Search', form);
  const found = searchArticles(query);
  const count = found.length === 1 ? '1 article' : `${found.length} articles`;
  const stories = found.map((article) => html`<article class="story">${teaser(article)}</article>`);
  return plainPage('Search', html`${form}<p id="found">${count} for “${query}”</p>${stories}`);
}

export function lettersPage(letters: Letter[]): Page {
  const printed = letters.map(
    ({ name, text }) => html`
<blockquote class="letter"><p>${text}</p><cite>${name}</cite></blockquote>`,
  );
  return plainPage(
    'Letters to the editor',
    html`<p class="summary">Every letter is printed at once, and forgotten when the demo stops.</p>
<form class="panel" method="post" action="/letters">
  <label>Name (optional) <input name="name" maxlength="${MAX_NAME_LENGTH}"></label>
  <label>Letter
    <textarea name="text" rows="4" maxlength="${MAX_LETTER_LENGTH}" required></textarea></label>
  <button>Send letter</button>
</form>${printed}`,
  );
}

export function uploadPage(): Page {
  return plainPage(
    'Send a file',
    html`<p class="summary">The newsroom measures your file, so that you can see it arrived whole,
  and keeps nothing. The limit is ${MAX_UPLOAD_MIB} MiB.</p>
<form class="panel" method="post" action="/upload" enctype="multipart/form-data">
  <label>File <input type="file" name="file" required></label>
  <button>Send file</button>
</form>`,
  );
}

export function receiptPage(file: { name: string; size: number; sha256: string }): Page {
  return plainPage(
    'File received',
    html`<dl class="panel">
  <dt>Name</dt><dd id="name">${file.name}</dd>
  <dt>Size in bytes</dt><dd id="size">${file.size}</dd>
  <dt>SHA-256</dt><dd><code id="sha256">${file.sha256}</code></dd>
</dl>
<p><a href="/upload">Send another</a></p>`,
  );
}

export function accountPage(reader: string | undefined, problem?: string): Page {
  if (reader !== undefined) {
    return plainPage(
      'Your account',
      html`<p>You are logged in as <strong id="reader">${reader}</strong>.</p>
<form method="post" action="/logout"><button>Log out</button></form>`,
    );
  }
  return plainPage(
    'Log in',
    html`<p class="summary">Any name will do. The password is <code>${PASSWORD}</code>.</p>
${problem ? html`<p role="alert"><strong>${problem}</strong></p>` : ''}
<form class="panel" method="post" action="/login">
  <label>Name <input name="name" maxlength="${MAX_NAME_LENGTH}" required></label>
  <label>Password <input type="password" name="password" required></label>
  <button>Log in</button>
</form>`,
  );
}

/** RSS wants whole URLs, so the feed needs the origin at which it was asked for. */
export function feed(origin: string): Markup {
  const items = ARTICLES.map(
    ({ slug, title, summary }) => html`
  <item>
    <title>${title}</title>
    <link>${origin}/articles/${slug}</link>
    <description>${summary}</description>
  </item>`,
  );
  return html`<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0"><channel>
  <title>${PAPER}</title>
  <link>${origin}/</link>
  <description>Fictional news from Postern's sample site</description>${items}
</channel></rss>
`;
}

function teaser({ slug, desk, title, summary }: Article): Markup {
  return html`<p class="desk">${desk}</p>
    <h2><a href="/articles/${slug}">${title}</a></h2>
    <p class="summary">${summary}</p>`;
}

function image({ picture }: Article): Markup {
  return html`<img src="/images/${picture.name}.png" alt="${picture.description}"
    width="${PICTURE_WIDTH}" height="${PICTURE_HEIGHT}">`;
}

/** Text that is already safe to put in HTML or XML. */
export class Markup {
  constructor(readonly text: string) {}
}

type Value = string | number | Markup | Markup[];

/** A template in which every value is escaped, unless it came from this template itself. */
export function html(strings: TemplateStringsArray, ...values: Value[]): Markup {
  return new Markup(String.raw({ raw: strings }, ...values.map(render)));
}

function render(value: Value): string {
  if (value instanceof Markup) return value.text;
  if (Array.isArray(value)) return value.map(render).join('');
  return String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
