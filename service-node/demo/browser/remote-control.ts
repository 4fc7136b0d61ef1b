/** As much of a WebDriver BiDi client as it takes to install an add-on and open a page. */

import { once } from 'node:events';
import { WebSocket } from 'ws';

interface Reply {
  id?: number;
  error?: string;
  message?: string;
  result?: unknown;
}

export class RemoteControl {
  readonly #socket: WebSocket;
  readonly #waiting = new Map<number | undefined, (reply: Reply) => void>();
  #lastId = 0;

  /**
   * Firefox allows one session at a time. This one is never ended, so that no other program on
   * the computer can take the browser over through its open port.
   */
  static async connect(url: string): Promise<RemoteControl> {
    const control = new RemoteControl(new WebSocket(`${url}/session`));
    await once(control.#socket, 'open');
    // Dialogs are for the person at the screen to answer.
    const alwaysMatch = { unhandledPromptBehavior: { default: 'ignore' } };
    await control.send('session.new', { capabilities: { alwaysMatch } });
    return control;
  }

  private constructor(socket: WebSocket) {
    this.#socket = socket;
    socket.on('message', (data) => {
      const reply: Reply = JSON.parse(String(data));
      this.#waiting.get(reply.id)?.(reply);
    });
    // An error is followed by `close`.
    socket.on('error', () => {});
    socket.on('close', () => {
      for (const settle of this.#waiting.values()) settle({ error: 'the connection closed' });
    });
  }

  async send<Result>(method: string, params: object): Promise<Result> {
    const id = ++this.#lastId;
    const { error, message, result } = await new Promise<Reply>((settle) => {
      this.#waiting.set(id, settle);
      this.#socket.send(JSON.stringify({ id, method, params }), (failure) => {
        if (failure) settle({ error: failure.message });
      });
    });
    this.#waiting.delete(id);
    if (error) throw new Error(`Firefox did not carry out ${method}: ${message || error}`);
    return result as Result;
  }
}
