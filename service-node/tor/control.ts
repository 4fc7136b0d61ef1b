import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { connect, type Socket } from 'node:net';
import { type ControlAddress, cookieFileIn, readCookie } from './credentials.js';
import { TorError } from './errors.js';
import { type Reply, type ReplyLine, ReplyParser } from './replies.js';

const EVENT_STATUS = 650;
const SERVER_HASH_KEY = 'Tor safe cookie authentication server-to-controller hash';
const CLIENT_HASH_KEY = 'Tor safe cookie authentication controller-to-server hash';

export interface ControlOptions {
  address: ControlAddress;
  /** The `control_auth_cookie` file in tor's data directory. Default: the one that tor names. */
  cookieFile?: string;
  /** Closes the connection, even while it is being made. */
  signal?: AbortSignal;
  /** How long each command may take. Default: 30 seconds. */
  timeoutMs?: number;
}

/** Gets an event's lines; the first begins with the event's name. */
type EventListener = (lines: ReplyLine[]) => void;

interface PendingCommand {
  keyword: string;
  timer: NodeJS.Timeout;
  resolve(lines: ReplyLine[]): void;
  reject(error: TorError): void;
}

/**
 * An authenticated connection to tor's control port. Commands may overlap. Errors name only a
 * command's keyword, since its arguments can be keys.
 */
export class TorControl {
  /** Resolves, with the cause, when the connection ends for any reason. */
  readonly closed: Promise<TorError>;
  readonly #socket: Socket;
  readonly #timeoutMs: number;
  readonly #parser = new ReplyParser();
  readonly #pending: PendingCommand[] = [];
  readonly #subscriptions = new Set<{ event: string; listener: EventListener }>();
  readonly #endListeners = new Set<(cause: TorError) => void>();
  #endedBy: TorError | undefined;

  static async connect(options: ControlOptions): Promise<TorControl> {
    options.signal?.throwIfAborted();
    const control = new TorControl(options);
    try {
      await control.#logIn(options);
      return control;
    } catch (error) {
      control.close();
      throw error;
    }
  }

  private constructor({ address, signal, timeoutMs = 30_000 }: ControlOptions) {
    this.#timeoutMs = timeoutMs;
    const { password: _, ...endpoint } = address;
    this.#socket = connect({ ...endpoint, noDelay: true }).setEncoding('utf8');
    this.#socket.on('data', (chunk: string) => this.#receive(chunk));
    this.#socket.on('error', ({ message }) => {
      this.#end(new TorError('tor_disconnected', `cannot use tor's control port: ${message}`));
    });
    this.closed = new Promise((resolve) => {
      this.#socket.on('close', () => {
        resolve(this.#end(new TorError('tor_disconnected', 'tor closed the control connection')));
      });
    });
    const close = (): void => this.close();
    signal?.addEventListener('abort', close);
    this.onEnd(() => signal?.removeEventListener('abort', close));
  }

  /**
   * Sends one command, with `block` as its data if it is a multi-line one such as HSPOST, and
   * resolves to the lines of a 2xx reply. Replies are matched by order alone, so a command that
   * times out ends the connection.
   */
  async command(line: string, block?: string): Promise<ReplyLine[]> {
    const request = encodeCommand(line, block);
    if (this.#endedBy) throw this.#endedBy;
    const keyword = line.replace(/ .*/, '');
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        const message = `tor did not answer ${keyword} within ${this.#timeoutMs} ms`;
        this.#end(new TorError('tor_timeout', message));
      }, this.#timeoutMs);
      this.#pending.push({ keyword, timer, resolve, reject });
      this.#socket.write(request);
    });
  }

  /** The value of one GETINFO key, whether tor sends it on the line or as a block. */
  async getInfo(key: string): Promise<string> {
    const lines = await this.command(`GETINFO ${key}`);
    const answer = lines.find(({ text }) => text.startsWith(`${key}=`));
    if (!answer) throw new TorError('tor_protocol', "tor's answer to GETINFO lacks the key");
    return answer.block ?? answer.text.slice(key.length + 1);
  }

  /** Calls `listener` for each event of this name. Resolves to a function that unsubscribes. */
  async subscribe(event: string, listener: EventListener): Promise<() => Promise<void>> {
    const subscription = { event, listener };
    this.#subscriptions.add(subscription);
    await this.#setEvents().catch((error: unknown) => {
      this.#subscriptions.delete(subscription);
      throw error;
    });
    return async () => {
      this.#subscriptions.delete(subscription);
      if (!this.#endedBy) await this.#setEvents();
    };
  }

  /** Like `closed`, but returns a function that takes the listener off again. */
  onEnd(listener: (cause: TorError) => void): () => void {
    if (this.#endedBy) listener(this.#endedBy);
    else this.#endListeners.add(listener);
    return () => void this.#endListeners.delete(listener);
  }

  close(): void {
    this.#end(new TorError('tor_disconnected', 'the control connection is closed'));
  }

  async #logIn({ address: { password }, cookieFile }: ControlOptions): Promise<void> {
    if (password !== undefined) {
      await this.command(`AUTHENTICATE ${Buffer.from(password).toString('hex')}`);
      return;
    }
    cookieFile ??= cookieFileIn(await this.command('PROTOCOLINFO 1'));
    if (cookieFile === undefined) await this.command('AUTHENTICATE');
    else await this.#proveCookie(cookieFile);
  }

  /** SAFECOOKIE (control-spec, section 3.24): an impostor on the port never learns the cookie. */
  async #proveCookie(cookieFile: string): Promise<void> {
    const clientNonce = randomBytes(32);
    const [answer] = await this.command(`AUTHCHALLENGE SAFECOOKIE ${clientNonce.toString('hex')}`);
    const field = (name: string) => {
      const hex = answer?.text.match(new RegExp(` ${name}=([0-9a-f]{64})\\b`, 'i'))?.[1];
      if (!hex) throw new TorError('tor_protocol', `tor's answer to AUTHCHALLENGE lacks ${name}`);
      return Buffer.from(hex, 'hex');
    };
    // Read only now: a tor that is starting opens its port before it writes the cookie.
    const cookie = await readCookie(cookieFile);
    const transcript = Buffer.concat([cookie, clientNonce, field('SERVERNONCE')]);
    const hash = (key: string) => createHmac('sha256', key).update(transcript).digest();
    if (!timingSafeEqual(field('SERVERHASH'), hash(SERVER_HASH_KEY))) {
      throw new TorError('tor_protocol', `the control port does not know the cookie ${cookieFile}`);
    }
    await this.command(`AUTHENTICATE ${hash(CLIENT_HASH_KEY).toString('hex')}`);
  }

  /** SETEVENTS replaces the whole list, so every change sends all of it. */
  async #setEvents(): Promise<void> {
    const events = new Set([...this.#subscriptions].map(({ event }) => event));
    await this.command(['SETEVENTS', ...events].join(' '));
  }

  #receive(chunk: string): void {
    try {
      for (const reply of this.#parser.push(chunk)) {
        if (reply.status === EVENT_STATUS) this.#announce(reply.lines);
        else this.#answer(reply);
      }
    } catch (error) {
      if (!(error instanceof TorError)) throw error;
      this.#end(error);
    }
  }

  #announce(lines: ReplyLine[]): void {
    const name = lines[0]?.text.split(' ', 1)[0];
    for (const { event, listener } of this.#subscriptions) {
      if (event === name) listener(lines);
    }
  }

  #answer({ status, lines }: Reply): void {
    const command = this.#pending.shift();
    if (!command) throw new TorError('tor_protocol', 'the control port sent a reply to no command');
    clearTimeout(command.timer);
    if (status >= 200 && status < 300) {
      command.resolve(lines);
    } else {
      const message = `tor refused ${command.keyword}: ${status} ${lines[0]?.text}`;
      command.reject(new TorError('tor_refused', message, status));
    }
  }

  /** The first cause wins, and is returned. */
  #end(cause: TorError): TorError {
    this.#endedBy ??= cause;
    this.#socket.destroy();
    for (const { timer, reject } of this.#pending.splice(0)) {
      clearTimeout(timer);
      reject(this.#endedBy);
    }
    for (const listener of this.#endListeners) listener(this.#endedBy);
    this.#endListeners.clear();
    return this.#endedBy;
  }
}

/** Whatever `line` and `block` hold, the result is exactly one command. */
function encodeCommand(line: string, block: string | undefined): string {
  // A leading + would make tor read the commands that follow as this one's data.
  if (!/^[A-Za-z][ -~]*$/.test(line)) {
    const rule = 'one line of printable ASCII that begins with a letter';
    throw new TorError('tor_bad_input', `a control command must be ${rule}`);
  }
  if (block === undefined) return `${line}\r\n`;
  const lines = block.replace(/\r?\n$/, '').split(/\r?\n/);
  if (lines.some((text) => /[\r\0]/.test(text))) {
    throw new TorError('tor_bad_input', "a control command's data must not hold a lone CR or NUL");
  }
  return [`+${line}`, ...lines.map((text) => text.replace(/^\./, '..')), '.', ''].join('\r\n');
}
