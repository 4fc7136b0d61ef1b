/** The build puts this in the place of `fetch` in all the code of `keep.js`. The page keeps its own. */

/** It names no page, and goes to the page's origin whatever a `<base>` says. */
export function quietFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  return self.fetch(new URL(url, location.origin), { ...init, referrerPolicy: 'no-referrer' });
}
