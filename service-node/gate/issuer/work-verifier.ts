/** Takes work in payment for tokens or into a pass, and remembers which work has been used. */

import { randomBytes } from 'node:crypto';
import { parsePayment } from '../../../sdk-ts/wire/parse-payment.js';
import { MAX_BATCH, type Payment, type Quote } from '../../../sdk-ts/wire/work.js';
import { sha256 } from '../../common/hash.js';
import { type PaymentFlaw, Quotes, type QuotesOptions } from '../../common/quotes.js';
import type { Secret } from '../../common/secret.js';
import type { Policy } from '../policy/policy.js';
import { parseOrRefuse, Refusal, type RefusalCode } from '../refusal.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Outcome, type Store } from '../store/store.js';
import type { SiteNames } from './site-names.js';

interface WorkVerifierOptions extends Omit<QuotesOptions, 'clock'> {
  store: Store;
  policy: Policy;
  clocks: SiteClocks;
  names: SiteNames;
}

/** Work that is offered for a request's body. */
interface Offer {
  site: string;
  /** The `Postern-Work` header. */
  header: string | undefined;
  body: Uint8Array;
  flow?: object | undefined;
}

interface Checked {
  payment: Payment;
  id: Uint8Array;
}

/** A client may repeat a request whose reply was lost. It gets the same tokens, and no new ones. */
export const ANSWERS_PER_PAYMENT = 3;
const LEDGER_CAPACITY = 100_000;
const PASS_PAYMENT_BYTES = 32;
const BUSY = new Refusal('gate-busy');

export class WorkVerifier {
  readonly #options: WorkVerifierOptions;

  constructor(options: WorkVerifierOptions) {
    this.#options = options;
  }

  quote(site: string, isForPass = false): Quote {
    const { market } = this.#options.policy;
    return this.#quotesFor(site, isForPass).at(isForPass ? market.faceValue : market.price);
  }

  /** Resolves to the price that was paid, if the work pays for the `tokens` that the body asks for. */
  async charge(offer: Offer, tokens: number): Promise<Refusal | number> {
    const { market } = this.#options.policy;
    if (market.price === 0) return 0;
    const checked = await this.#check(this.#quotesFor(offer.site, false), offer, tokens);
    if (checked instanceof Refusal) return checked;
    const { payment } = checked;

    const limited = market.isPinned ? 0 : tokens;
    if (limited > 0 && !(await market.sales.take(limited, payment.price))) return BUSY;
    const outcome = await this.#record(checked);
    // Only new tokens are demand. Anything else could raise the price for nothing.
    if (outcome === 'recorded') market.noteSale(tokens, payment.price);
    else market.sales.refund(limited);
    return refusalFor(outcome, 'work-used') ?? payment.price;
  }

  /** For work that is paid straight into a pass. The body's first byte says how many tokens' worth. */
  async chargeForPass(
    offer: Offer,
  ): Promise<Refusal | { id: Uint8Array; tokens: number; isRepeat: boolean }> {
    const { site, body } = offer;
    const [tokens = 0] = body;
    if (body.length !== PASS_PAYMENT_BYTES || tokens < 1 || tokens > MAX_BATCH) {
      const form = `a count from 1 to ${MAX_BATCH} and ${PASS_PAYMENT_BYTES - 1} random bytes`;
      return new Refusal('work-malformed', `the body must be ${form}`);
    }
    const { faceValue } = this.#options.policy.market;
    if (faceValue === 0) return { id: randomBytes(32), tokens, isRepeat: false };
    const checked = await this.#check(this.#quotesFor(site, true), offer, tokens);
    if (checked instanceof Refusal) return checked;
    const outcome = await this.#record(checked);
    return (
      refusalFor(outcome, 'work-used') ?? { ...checked, tokens, isRepeat: outcome === 'repeated' }
    );
  }

  async #check(
    quotes: Quotes,
    { header, body, flow }: Offer,
    tokens: number,
  ): Promise<Refusal | Checked> {
    if (header === undefined) return new Refusal('work-needed');
    const payment = parseOrRefuse('work-malformed', () => parsePayment(header));
    if (payment instanceof Refusal) return payment;
    const check = (): PaymentFlaw | undefined => quotes.check(payment, body, tokens);
    // Small payments cost as much to check as large ones, so they must not crowd those out.
    const flaw = await this.#options.policy.limiters.proofs.spendOn(check, tokens, flow);
    if (flaw) return flaw === 'turned-away' ? BUSY : new Refusal(flaw.code, flaw.detail);
    // The id leaves out the proofs, which could be shuffled to look new.
    return { payment, id: sha256(quotes.seed(payment), body) };
  }

  #record({ payment, id }: Checked): Promise<Outcome | undefined> {
    // Forgotten work mints no new token, so a clock that is set back need not stop issuance.
    const ledger = briefLedger('work', payment.expires, LEDGER_CAPACITY);
    return this.#options.store.record(ledger, id, ANSWERS_PER_PAYMENT).catch(() => undefined);
  }

  /**
   * Each name has its own clock and seeds, since equal quotes would link two names. So has work for a
   * pass, or its quote would buy tokens below their price.
   */
  #quotesFor(site: string, isForPass: boolean): Quotes {
    const { secret, equix, clocks, names } = this.#options;
    const label = names.labelOf(site);
    const labels = isForPass ? [label ?? '', 'pass'] : label === undefined ? [] : [label];
    const derive: Secret['derive'] = (...context) => secret.derive(...context, ...labels);
    return new Quotes({ secret: { derive }, equix, clock: clocks(site).now });
  }
}

/** Undefined if the store has recorded the payment. No outcome means that the store failed. */
export function refusalFor(
  outcome: Outcome | undefined,
  atLimit: RefusalCode,
): Refusal | undefined {
  if (outcome === 'recorded' || outcome === 'repeated') return undefined;
  if (outcome === 'limit-reached') return new Refusal(atLimit);
  return new Refusal(outcome === 'ledger-full' ? 'gate-full' : 'store-failed');
}
