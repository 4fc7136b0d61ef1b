/** The two kinds of connection that stay open: a WebSocket echo and an event stream. */
import type { ServerResponse } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import { html, plainPage } from './pages.js';

const MAX_MESSAGE_BYTES = 64 * 1024;
const TIDE_CYCLE_SECONDS = 120;

export const LIVE_PAGE = plainPage(
  'Live from the harbour',
  html`<noscript><p class="panel">This page needs script. The rest of the site does not.</p></noscript>
<section>
  <h2>Tide gauge</h2>
  <p class="summary">An event stream, with one reading a second.</p>
  <p class="panel" id="tide">No reading yet.</p>
</section>
<section>
  <h2>Shout at the cliff</h2>
  <p class="summary">A WebSocket that sends back whatever it hears.</p>
  <form class="panel" id="shout">
    <label>Your words <input name="words" maxlength="200" required></label>
    <button disabled>Shout</button>
    <output id="echo">Not connected.</output>
  </form>
</section>
<script type="module" src="/live.js"></script>`,
);

export const LIVE_SCRIPT = `
const [tide, form, echo] = ['tide', 'shout', 'echo'].map((id) => document.getElementById(id));
const button = form.querySelector('button');

const events = new EventSource('/events');
events.onmessage = ({ data }) => { tide.textContent = data; };
events.onerror = () => { tide.textContent = 'The stream was cut off.'; };

const socket = new WebSocket(location.origin.replace('http', 'ws') + '/socket');
socket.onopen = () => { button.disabled = false; echo.textContent = 'Connected.'; };
socket.onclose = () => { button.disabled = true; echo.textContent = 'Not connected.'; };
socket.onmessage = ({ data }) => { echo.textContent = 'The cliff answers: ' + data; };
form.onsubmit = (event) => {
  event.preventDefault();
  socket.send(form.elements.words.value);
  form.reset();
};
`;

/** Sends a reading at once, then one a second for as long as the reader stays. */
export function streamTide(response: ServerResponse): void {
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  if (response.req.method === 'HEAD') {
    response.end();
    return;
  }
  let reading = 0;
  const send = () => {
    if (response.writableNeedDrain) return;
    reading += 1;
    const metres = 3 + 2 * Math.sin((2 * Math.PI * Date.now()) / 1000 / TIDE_CYCLE_SECONDS);
    response.write(`data: Reading ${reading}: ${metres.toFixed(2)} metres\n\n`);
  };
  send();
  const timer = setInterval(send, 1000);
  response.on('close', () => clearInterval(timer));
}

/** It refuses any upgrade but a WebSocket at `/socket`. */
export function createWebSockets(): WebSocketServer {
  const options = { path: '/socket', autoPong: false, maxPayload: MAX_MESSAGE_BYTES };
  return new WebSocketServer({ ...options, noServer: true });
}

export function echo(client: WebSocket): void {
  // On a bad frame `ws` closes the connection itself, with the right code.
  client.on('error', () => {});
  // Reading waits for writing, so a client that never reads cannot fill memory.
  client.on('ping', (data) => {
    client.pause();
    client.pong(data, false, () => client.resume());
  });
  client.on('message', (data, binary) => {
    client.pause();
    client.send(data, { binary }, () => client.resume());
  });
}
