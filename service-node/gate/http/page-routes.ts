/** The routes that the gate's pages use: the choice of language, the site's logo, and a text browser's link. */

import { LANGUAGE_COOKIE } from '../../../sdk-ts/wire/names.js';
import { queryOf } from '../../common/http/request.js';
import { FOR_EVER } from '../pages/assets.js';
import { LANGUAGES } from '../pages/languages.js';
import { footerWords, LOGO_ROUTE, type View } from '../pages/layout.js';
import { headingOf, occasionIn, PAGE_ROUTE } from '../pages/occasion.js';
import type { Pages } from '../pages/pages.js';
import { forScript, type Translation } from '../pages/payload.js';
import { Refusal } from '../refusal.js';
import { PLAIN_WAIT_ROUTE } from '../waiting/names.js';
import type { SendFile } from './asset-routes.js';
import { addCookie } from './cookies.js';
import { mayBeForeignLink } from './origins.js';
import { isTextBrowser } from './page-loads.js';
import type { PlainWait } from './plain-wait.js';
import type { Refuse } from './refuse.js';
import { respond, respondWith } from './respond.js';
import type { Visit } from './visit.js';

type Handler = (visit: Visit) => void | Promise<void>;

export interface PageRouteDeps {
  pages: Pages;
  plainWait: PlainWait;
  refuse: Refuse;
}

const CHOICE_SECONDS = 3600;
const NOT_FOUND = new Refusal('not-found');

export function pageRoutes(deps: PageRouteDeps, sendFile: SendFile): [string, { GET: Handler }][] {
  const { pages, plainWait, refuse } = deps;

  const page: Handler = (visit) => {
    const { request } = visit;
    const query = queryOf(request);
    const occasion = occasionIn(query);
    if (occasion === undefined) return refuse(visit, NOT_FOUND);
    const language = LANGUAGES.get(query.get('language') ?? '');
    if (language === undefined) return respondWith(visit, 200, pages.languages(occasion));

    // Otherwise a link from elsewhere could choose, and so mark the visitor. Text browsers do not say.
    const isPlain = isTextBrowser(request.headers);
    if (isPlain || !mayBeForeignLink(request)) {
      addCookie(visit, LANGUAGE_COOKIE, language.code, CHOICE_SECONDS);
    }
    if (query.has('json')) {
      const body = JSON.stringify(translationOf({ occasion, language, site: pages.site }));
      return respond(visit, 200, { 'content-type': 'application/json' }, body);
    }
    const copy = isPlain
      ? pages.plain(occasion, language)
      : pages.page({ occasion, language, isCopy: true });
    respondWith(visit, 200, copy);
  };

  const logo: Handler = (visit) => {
    const { logo } = pages.site;
    if (logo === undefined) return refuse(visit, NOT_FOUND);
    const headers = { 'content-type': logo.type, 'cache-control': FOR_EVER };
    return sendFile(visit, { headers, body: logo.bytes });
  };

  const plainLink: Handler = async (visit) => {
    if (!(await plainWait.follow(visit))) refuse(visit, NOT_FOUND);
  };

  return [
    [PAGE_ROUTE, { GET: page }],
    [LOGO_ROUTE, { GET: logo }],
    [PLAIN_WAIT_ROUTE, { GET: plainLink }],
  ];
}

function translationOf(view: View): Translation {
  const [title, lead] = headingOf(view.occasion, view.language.words);
  return { language: forScript(view.language), title, lead, footer: footerWords(view) };
}
