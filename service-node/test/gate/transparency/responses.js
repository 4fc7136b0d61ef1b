/** Odd responses, as bytes. The site closes the connection after each. */

import { chunk, head } from '../../support/http.js';

const OK = 'HTTP/1.1 200 OK';
const LENGTH = 'Content-Length: 2';
const CHUNKED = 'Transfer-Encoding: chunked';
const CHUNKS = chunk('ok') + chunk('');

const withLines = (...lines) => `${head(OK, ...lines, LENGTH)}ok`;
const withStatus = (line) => `${head(line, LENGTH)}ok`;
const inChunks = (body) => head(OK, CHUNKED) + body;

/** Each means 200 with the body `ok`, and leaves its connection in doubt. */
export const MENDED = {
  'a folded header': withLines('X: a;', '   b'),
  'a header folded with a line feed and a tab': withLines('X: a;\n\tb'),
  'a fold after the status line': withLines(' stray'),
  'a line of spaces': withLines('X: a', '  '),
  'line feeds alone': `${OK}\n${LENGTH}\n\nok`,
  'a line feed for the empty line': `${OK}\r\n${LENGTH}\r\n\nok`,
  'a doubled carriage return': withLines('X: a\r'),
  'an empty line first': `\r\n${withLines()}`,
  'two spaces before the status': withStatus('HTTP/1.1  200 OK'),
  'no space before the reason': withStatus('HTTP/1.1 200OK'),
  'a later minor version': withStatus('HTTP/1.2 200 OK'),
  'a version with no minor': withStatus('HTTP/2 200'),
  'a line with no colon': withLines('Warning in line 3'),
  'a second status line': withLines(OK),
  'a name with a space': withLines('X Y: a'),
  'a name outside ASCII': withLines('X-\xe9: a'),
  'no name': withLines(': a'),
  'a space before a colon': withLines('X : a'),
  'control characters in a value': withLines('X: a\x01\x7fb'),
  'the same length twice': withLines(LENGTH),
  'a list of the same length': `${head(OK, 'Content-Length: 2, 2')}ok`,
  'a length between tabs': `${head(OK, 'Content-Length:\t2\t')}ok`,
  'more body than its length': `${withLines()}\r\nmore`,
  'chunked twice': head(OK, CHUNKED, CHUNKED) + CHUNKS,
  'chunks in HTTP/1.0': head('HTTP/1.0 200 OK', 'Connection: keep-alive', CHUNKED) + CHUNKS,
  'line feeds around chunks': inChunks('1\no\n1\nk\n0\n\n'),
  'spaces after a chunk size': inChunks(`2  \r\nok\r\n${chunk('')}`),
  'a chunk extension': inChunks(`2;a="b c"\r\nok\r\n0;z\r\n\r\n`),
  'odd trailers': inChunks(`${chunk('ok')}0\r\nX: a\r\nno colon\n\r\n`),
  'more after the last chunk': inChunks(`${CHUNKS}\r\n`),
};

/** These too, but they are valid, and the next response may follow them. */
export const VALID = {
  'no reason': withStatus('HTTP/1.1 200'),
  'an empty reason': withStatus('HTTP/1.1 200 '),
  'a length with zeros and no space': `${head(OK, 'content-length:002')}ok`,
  'a header of 60 KB': withLines(`X: ${'x'.repeat(60_000)}`),
  '3,000 headers': withLines(...Array(3000).fill('X: a')),
  'an offer of h2': withLines('Upgrade: h2,h2c', 'Connection: Upgrade'),
  '100 unasked': head('HTTP/1.1 100 Continue') + withLines(),
  '102 and 103':
    head('HTTP/1.1 102 Processing') + head('HTTP/1.1 103 Early Hints', 'Link: </a>') + withLines(),
  'a chunk size with many zeros': inChunks(`${'0'.repeat(20)}2\r\nok\r\n${chunk('')}`),
};

/** And these, which end with their connection. */
export const UNFRAMED = {
  'a script that prints its own head': 'HTTP/1.0 200 OK\r\nContent-Type: text/plain\n\nok',
  'no headers': `${head(OK)}ok`,
  'the identity coding': `${head(OK, 'Transfer-Encoding: identity')}ok`,
};

/** Each with what the log must say. `private` stands for what it must not. */
export const REFUSED = {
  'a length and chunks': [head(OK, LENGTH, CHUNKED) + CHUNKS, /both Content-Length and/],
  'a length and the identity coding': [withLines('Transfer-Encoding: identity'), /both/],
  'two lengths': [withLines('Content-Length: 1'), /Content-Length headers differ/],
  'a list of two lengths': [`${head(OK, 'Content-Length: 2, 1')}ok`, /differ/],
  'a signed length': [`${head(OK, 'Content-Length: +2')}ok`, /not a number/],
  'an empty length': [`${head(OK, 'Content-Length:')}ok`, /not a number/],
  'a length too large to count': [head(OK, `Content-Length: ${2n ** 64n + 2n}`), /not a number/],
  'a folded length': [`${head(OK, 'Content-Length:', ' 2')}ok`, /folded or misspelled/],
  'a length inside a fold': [withLines('X: private', ' Content-Length: 1'), /folded/],
  'a space after the coding': [head(OK, 'Transfer-Encoding : chunked') + CHUNKS, /misspelled/],
  'a control character before the coding': [withLines(`\v${CHUNKED}`), /misspelled/],
  'another coding': [head(OK, 'Transfer-Encoding: private, chunked') + CHUNKS, /other than/],
  'a bare carriage return': [withLines('X: private\rY: b'), /carriage return/],
  'a line of carriage returns': [withLines('\r'), /carriage return/],
  'a NUL': [withLines('X: private\0'), /NUL/],
  'a head above the cap': [withLines(`X: ${'x'.repeat(270_000)}`), /longer than 256 KB/],
  'half a head': [`${OK}\r\nX: private`, /ends inside its head/],
  'no head': ['<p>private</p>', /status line/],
  'a status of four digits': [withStatus('HTTP/1.1 2000 private'), /status line/],
  'a switch of protocols': [
    head('HTTP/1.1 101 Switching', 'Connection: Upgrade', 'Upgrade: private'),
    /switches protocols unasked/,
  ],
};

/** These go wrong after the head has been passed on. */
export const CUT_SHORT = {
  'a chunk size that is no number': [inChunks('private\r\nok\r\n'), /size of a chunk/],
  'a chunk size that wraps round': [inChunks(`1${'0'.repeat(15)}2\r\nok\r\n0\r\n\r\n`), /size of/],
  'a carriage return after a chunk size': [inChunks('2\rx\r\nok\r\n0\r\n\r\n'), /size of a chunk/],
  'a chunk longer than its size': [inChunks('1\r\nok\r\n0\r\n\r\n'), /longer than its size/],
  'an endless chunk extension': [inChunks(`2;${'x'.repeat(20_000)}`), /too long/],
};
