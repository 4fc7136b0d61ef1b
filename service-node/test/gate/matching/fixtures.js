import { ruleOptionsFor } from '#service/gate/rules.js';

/** `lines` are headers, as `Name: value`. */
export function termsOf(rules, target, ...lines) {
  const rawHeaders = lines.flatMap((line) => /^(.*?): (.*)$/s.exec(line).slice(1));
  return ruleOptionsFor(rules, 'GET', target, rawHeaders);
}

/** `all` if the conditions would exempt the request, and `some` if they would only guard it. */
export function verdictOf(conditions, ...request) {
  const holds = (token) => termsOf([{ ...conditions, token }], ...request).token === token;
  if (!holds('required')) return holds('exempt') ? 'exempt, yet not guarded' : 'none';
  return holds('exempt') ? 'all' : 'some';
}

/** Rows for `test.each`, from the requests that should get each verdict. */
export function rowsOf(conditions, requests) {
  return Object.entries(requests).flatMap(([verdict, list]) =>
    list.map((request) => [conditions, request, verdict]),
  );
}
