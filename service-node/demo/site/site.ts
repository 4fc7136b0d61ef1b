/** The sample site: a small newspaper whose only message to the gate is `Postern-Grant`. */
import { type IncomingMessage, Server, type ServerResponse, STATUS_CODES } from 'node:http';
import { sha256 } from '../../common/hash.js';
import { findRoute, queryOf } from '../../common/http/request.js';
import { ARTICLES, type Article } from './articles.js';
import { createWebSockets, echo, LIVE_PAGE, LIVE_SCRIPT, streamTide } from './live.js';
import * as pages from './pages.js';
import { html } from './pages.js';
import { picture } from './pictures.js';
import { Refusal, readForm, Sessions, textField } from './requests.js';
import { STYLE } from './style.js';

const MAX_CONNECTIONS = 2048;
const MAX_LETTERS = 50;
const MAX_UPLOADS_AT_ONCE = 16;
/** Fits the longest letter percent-encoded, or the wrapping around an uploaded file. */
const MAX_FORM_BYTES = 32 * 1024;
const MAX_UPLOAD_BYTES = pages.MAX_UPLOAD_MIB * 1024 * 1024;

interface Context {
  request: IncomingMessage;
  response: ServerResponse;
  query: URLSearchParams;
}

/** Returns the page to show, unless it has answered by itself. */
type Handler = (context: Context) => pages.Page | undefined | Promise<pages.Page | undefined>;
type Route = { GET: Handler; POST?: Handler };

/** The server is not yet listening. Its `closeAllConnections` ends WebSockets too. */
export function createSampleSite(): Server {
  return new SampleSite();
}

class SampleSite extends Server {
  readonly #webSockets = createWebSockets();
  readonly #sessions = new Sessions();
  readonly #letters: pages.Letter[] = [];
  #uploads = 0;

  readonly #routes = new Map<string, Route>([
    ['/', { GET: pages.frontPage }],
    ['/search', { GET: ({ query }) => pages.searchPage(query.get('q') ?? '') }],
    [
      '/letters',
      { GET: () => pages.lettersPage(this.#letters), POST: (it) => this.#addLetter(it) },
    ],
    ['/upload', { GET: pages.uploadPage, POST: (it) => this.#receiveFile(it) }],
    ['/login', { GET: (it) => this.#account(it), POST: (it) => this.#logIn(it) }],
    ['/logout', { GET: (it) => this.#account(it), POST: (it) => this.#logOut(it) }],
    ['/live', { GET: () => LIVE_PAGE }],
    ['/live.js', asset('text/javascript; charset=utf-8', () => LIVE_SCRIPT)],
    ['/events', { GET: ({ response }) => void streamTide(response) }],
    ['/style.css', asset('text/css; charset=utf-8', () => STYLE)],
    ['/feed.xml', { GET: sendFeed }],
    ...ARTICLES.flatMap(articleRoutes),
  ]);

  constructor() {
    super();
    this.maxConnections = MAX_CONNECTIONS;
    this.on('request', (request, response) => void this.#serve(request, response));
    this.on('upgrade', (...upgrade) => this.#webSockets.handleUpgrade(...upgrade, echo));
  }

  override closeAllConnections(): void {
    super.closeAllConnections();
    for (const client of this.#webSockets.clients) client.terminate();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeader('content-security-policy', "default-src 'self'; img-src 'self' data:");
    response.setHeader('x-content-type-options', 'nosniff');
    const page = await this.#route(request, response).catch((error: unknown) => {
      const { status, message } =
        error instanceof Refusal ? error : { status: 500, message: 'The site could not answer.' };
      response.statusCode = status;
      const body = html`<p role="alert">${message}</p><p><a href="/">Go to the front page</a></p>`;
      return pages.plainPage(STATUS_CODES[status] ?? 'Error', body);
    });
    if (!page) return;
    const reader = this.#sessions.nameOf(request);
    // On every page, so that a reader who logged in before a siege is known as a member during it.
    if (reader !== undefined) grantTo(reader, response);
    const { text } = pages.layout(page, reader);
    send(response, 'text/html; charset=utf-8', 'private, no-cache', text);
  }

  async #route(request: IncomingMessage, response: ServerResponse) {
    const { handler, methods } = findRoute(this.#routes, request);
    if (handler) return handler({ request, response, query: queryOf(request) });
    if (methods.length === 0) throw new Refusal(404, 'There is no page at this address.');
    response.setHeader('allow', methods.join(', ').replace('GET', 'GET, HEAD'));
    throw new Refusal(405, `This address does not take ${request.method}.`);
  }

  async #addLetter({ request, response }: Context): Promise<undefined> {
    const form = await readForm(request, MAX_FORM_BYTES);
    const name = textField(form, 'name', pages.MAX_NAME_LENGTH) || 'A reader';
    const text = textField(form, 'text', pages.MAX_LETTER_LENGTH);
    if (!text) throw new Refusal(400, 'The letter is empty.');
    this.#letters.unshift({ name, text });
    this.#letters.splice(MAX_LETTERS);
    response.writeHead(303, { location: '/letters' }).end();
  }

  async #receiveFile({ request }: Context): Promise<pages.Page> {
    if (this.#uploads >= MAX_UPLOADS_AT_ONCE) {
      throw new Refusal(503, 'Too many files are arriving at once. Try again in a moment.');
    }
    this.#uploads += 1;
    try {
      const file = (await readForm(request, MAX_UPLOAD_BYTES + MAX_FORM_BYTES)).get('file');
      if (!(file instanceof File) || !file.name) throw new Refusal(400, 'The form holds no file.');
      if (file.size > MAX_UPLOAD_BYTES)
        throw new Refusal(413, 'That is more than this form takes.');
      const digest = sha256(new Uint8Array(await file.arrayBuffer())).toString('hex');
      return pages.receiptPage({ name: file.name, size: file.size, sha256: digest });
    } finally {
      this.#uploads -= 1;
    }
  }

  #account({ request }: Context): pages.Page {
    return pages.accountPage(this.#sessions.nameOf(request));
  }

  async #logIn({ request, response }: Context): Promise<pages.Page | undefined> {
    const form = await readForm(request, MAX_FORM_BYTES);
    const name = textField(form, 'name', pages.MAX_NAME_LENGTH);
    // The password is printed on the page, so there is no secret to compare with care.
    if (!name || form.get('password') !== pages.PASSWORD) {
      response.statusCode = name ? 403 : 400;
      return pages.accountPage(undefined, name ? 'That is not the password.' : 'Give a name.');
    }
    grantTo(name, response);
    response.writeHead(303, { location: '/login', 'set-cookie': this.#sessions.logIn(name) }).end();
    return undefined;
  }

  #logOut({ request, response }: Context): undefined {
    const cookie = this.#sessions.logOut(request);
    response.writeHead(303, { location: '/login', 'set-cookie': cookie }).end();
  }
}

/** A real site would name the account's id, and make accounts harder to come by. */
function grantTo(reader: string, response: ServerResponse): void {
  const subject = sha256(reader).toString('base64url');
  response.setHeader('postern-grant', `10; subject="${subject}"`);
}

function articleRoutes(article: Article): [string, Route][] {
  const { name } = article.picture;
  return [
    [`/articles/${article.slug}`, { GET: () => pages.articlePage(article) }],
    [`/images/${name}.png`, asset('image/png', () => picture(name))],
  ];
}

function asset(type: string, content: () => string | Buffer): Route {
  return { GET: ({ response }) => send(response, type, 'max-age=600', content()) };
}

function sendFeed({ request, response }: Context): undefined {
  const { text } = pages.feed(`http://${request.headers.host ?? 'localhost'}`);
  send(response, 'application/rss+xml; charset=utf-8', 'no-cache', text);
}

function send(
  response: ServerResponse,
  type: string,
  cache: string,
  body: string | Buffer,
): undefined {
  response.setHeader('content-type', type);
  response.setHeader('content-length', Buffer.byteLength(body));
  response.setHeader('cache-control', cache);
  response.end(body);
}
