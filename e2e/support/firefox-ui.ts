/**
 * Firefox's own interface: toolbar, panels and privileged pages. Playwright has no API for these,
 * so this borrows its WebDriver BiDi session.
 */

import { writeFile } from 'node:fs/promises';
import type { Page } from '@playwright/test';

interface Session {
  send<Reply>(method: string, parameters: object): Promise<Reply>;
}

/** The internals of the pinned Playwright version that are needed. */
interface Internals {
  _connection: {
    toImpl(page: Page): {
      delegate: { _session: { sessionId: string } };
      browserContext: { _browser: { _browserSession: Session } };
    };
  };
}

interface Evaluation {
  result?: { value?: string };
  exceptionDetails?: { text: string };
}

function internalsOf(page: Page) {
  const { delegate, browserContext } = (page as unknown as Internals)._connection.toImpl(page);
  return { tabId: delegate._session.sessionId, session: browserContext._browser._browserSession };
}

/**
 * Stops Firefox from reporting each request to Playwright, which takes a quarter of its time. From
 * then on no page of this browser has `request` or `response` events, and `goto` resolves to null.
 */
export async function stopNetworkEvents(page: Page): Promise<void> {
  await internalsOf(page).session.send('session.unsubscribe', { events: ['network'] });
}

/** Until the browser ends, and in private windows too. Resolves once the add-on has started. */
export async function installTemporaryAddOn(page: Page, archive: Uint8Array): Promise<void> {
  await internalsOf(page).session.send('webExtension.install', {
    extensionData: { type: 'base64', value: Buffer.from(archive).toString('base64') },
    'moz:allowPrivateBrowsing': true,
  });
}

/** No test closes the window that a browser opened with. */
const mainWindows = new WeakMap<Session, string | undefined>();

async function findMainWindow(session: Session): Promise<string | undefined> {
  const { contexts } = await session.send<{ contexts: { context: string; url: string }[] }>(
    'browsingContext.getTree',
    { 'moz:scope': 'chrome' },
  );
  return contexts.find(({ url }) => url.endsWith('/browser.xhtml'))?.context;
}

/**
 * Runs the body of an async function with full privileges, and returns its result through JSON.
 * In scope are `tab`, the `<browser>` element that shows `page`, and `win`, its window.
 */
export async function inBrowserUi<Result>(page: Page, body: string): Promise<Result> {
  const { tabId, session } = internalsOf(page);
  if (!mainWindows.has(session)) mainWindows.set(session, await findMainWindow(session));
  const { result, exceptionDetails } = await session.send<Evaluation>('script.evaluate', {
    target: { context: mainWindows.get(session) },
    awaitPromise: true,
    expression: `(async () => {
      const { NavigableManager } = ChromeUtils.importESModule('chrome://remote/content/shared/NavigableManager.sys.mjs');
      const tab = NavigableManager.getBrowserById('${tabId}');
      const win = tab.browsingContext.topChromeWindow;
      ${body}
    })().then((value) => JSON.stringify(value))`,
  });
  if (exceptionDetails) throw new Error(`in Firefox's interface: ${exceptionDetails.text}`);
  return result?.value === undefined ? (undefined as Result) : JSON.parse(result.value);
}

/** Presses the browser's own button. Unlike `page.reload()`, that sends `Sec-Fetch-User: ?1`. */
export async function pressReload(page: Page): Promise<void> {
  await page.bringToFront();
  const press = `const button = win.document.getElementById('reload-button');
    if (button.disabled || tab.webProgress.isLoadingDocument) return false;
    win.document.notifyUserGestureActivation();
    button.click();
    return true;`;
  await until('the reload button can be pressed', () => inBrowserUi(page, press));
}

/** A document that Playwright cannot reach, such as an extension's popup. */
export class UiDocument {
  readonly #page: Page;
  readonly #findBrowser: string;

  /** `findBrowser` is an expression, for `inBrowserUi`, that gives its `<browser>` element. */
  constructor(page: Page, findBrowser: string) {
    this.#page = page;
    this.#findBrowser = findBrowser;
  }

  /**
   * The value of `expression`, in which `document` is this document and `browser` the extension's
   * API. Undefined while the document is not open.
   */
  evaluate<Result>(expression: string, maxWaitMs = 5000): Promise<Result | undefined> {
    const script = `(async () => {
      const { document } = content, { browser } = content.wrappedJSObject;
      return JSON.stringify(await (${expression}));
    })().then((json) => sendAsyncMessage('REPLY', { json }), (error) => sendAsyncMessage('REPLY', { error: String(error) }))`;
    return inBrowserUi(
      this.#page,
      `const manager = (${this.#findBrowser})?.messageManager;
      if (!manager) return undefined;
      const name = 'reply' + Math.random();
      const { json, error } = await new Promise((resolve) => {
        manager.addMessageListener(name, ({ data }) => resolve(data));
        manager.loadFrameScript('data:,' + encodeURIComponent(${JSON.stringify(script)}.replaceAll('REPLY', name)), false);
        // A document that closes or moves to another process never replies.
        win.setTimeout(() => resolve({}), ${maxWaitMs});
      });
      if (error) throw new Error(error);
      return json && JSON.parse(json);`,
    );
  }

  /** What can be seen. Empty while the document is not open. */
  async text(): Promise<string> {
    return (await this.evaluate<string>('document.body?.innerText')) ?? '';
  }

  /** Waits until the element is visible, then clicks it. */
  async click(selector: string): Promise<void> {
    const click = `((target) => !!target?.checkVisibility() && (content.setTimeout(() => target.click()), true))(
      document.querySelector(${JSON.stringify(selector)}))`;
    await until(`${selector} is visible`, () => this.evaluate(click));
  }

  /** Of the whole document, however long. */
  async screenshot(path: string): Promise<void> {
    const size = await this.evaluate<number[]>(
      '[document.documentElement.scrollWidth, document.documentElement.scrollHeight]',
    );
    return saveSnapshot(this.#page, `(${this.#findBrowser}).browsingContext`, path, size);
  }
}

/** `findContext` is an expression for a browsing context; `win.browsingContext` is the whole window. */
export async function saveSnapshot(
  page: Page,
  findContext: string,
  path: string,
  size?: number[],
): Promise<void> {
  const area = size ? `new win.DOMRect(0, 0, ${size})` : 'null';
  const url = await inBrowserUi<string>(
    page,
    `const bitmap = await ${findContext}.currentWindowGlobal.drawSnapshot(${area}, 1, 'white');
    const canvas = Object.assign(win.document.createElement('canvas'), { width: bitmap.width, height: bitmap.height });
    canvas.getContext('2d').drawImage(bitmap, 0, 0);
    return canvas.toDataURL();`,
  );
  await writeFile(path, url.replace(/^.*,/, ''), 'base64');
}

export async function until(what: string, check: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await check()); ) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
}
