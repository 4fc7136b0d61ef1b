/** The rows of the `hornet` module: one session through one relay, one link and one call. */

const filled = (length, byte = 7) => new Uint8Array(length).fill(byte);
const [ENTROPY, SEED, ID, MESSAGE] = [filled(32), filled(32, 8), filled(12), filled(952)];

export function hornetCalls(hornet, now) {
  const { Forward, Deliver, Altered, Replayed } = hornet.Verdict;
  const day = Math.floor(now / 86_400);
  const node = new hornet.Node(day, SEED);
  const path = Uint8Array.of(...ID, ...hornet.setupKey(SEED));
  const setup = new hornet.Setup(path, path, ID, now, ENTROPY);
  const answer = setup.packet();
  for (let hop = 0; hop < 2; hop++) node.process(answer, now);
  const session = setup.finish(answer, ENTROPY);
  const channel = session.channel();
  const payload = channel.seal(MESSAGE, ENTROPY);
  const packet = session.send(payload, undefined, ENTROPY);
  node.process(packet.slice(), now);
  const sealedBack = node.channel().seal(MESSAGE, ENTROPY);
  const reply = hornet.packetTo(session.address(), sealedBack, ENTROPY);
  const arrived = reply.slice();
  node.process(arrived, now);

  /** Each has a replay filter of 16 MiB. */
  function withNode(use, ...args) {
    const fresh = new hornet.Node(...args);
    try {
      return use(fresh);
    } finally {
      fresh.free();
    }
  }

  function withFilter(use) {
    const filter = new hornet.ReplayFilter();
    try {
      return use(filter);
    } finally {
      filter.free();
    }
  }
  const [mark, expires, receipt] = [filled(16), hornet.expiryAt(now), node.receipt()];
  const unused = withNode((it) => it.save(), day, SEED);
  /** What becomes of the reply after `change`. */
  const replyAfter = (change) =>
    withNode((it) => change(it) ?? it.process(reply.slice(), now), day, SEED);

  const identity = new hornet.Identity(SEED);
  const key = identity.publicKey();
  const dialling = () => identity.dial(key, ENTROPY);
  const accepted = () => identity.accept(dialling().hello(), ENTROPY);
  const dialled = () => dialling().finish(accepted().welcome);

  const callee = new hornet.Callee(ENTROPY);
  const call = hornet.Channel.call(callee.publicKey(), SEED);
  const calling = call.seal(MESSAGE, ENTROPY);

  /** A function of its arguments alone must give what it gave before any were hostile. */
  const steady = (call, ...honest) => [call, honest, call(...honest)];
  return {
    idOf: steady(hornet.idOf, key),
    nextSeed: steady(hornet.nextSeed, SEED),
    setupKey: steady(hornet.setupKey, SEED),
    expiryAt: [hornet.expiryAt, [now], (Math.floor(now / 300) + 3) * 300],
    packetTo: [hornet.packetTo, [session.address(), sealedBack, ENTROPY], reply],
    Node: [
      (...args) => withNode((it) => it.process(packet.slice(), now), ...args),
      [day, SEED],
      Deliver,
    ],
    'Node.advance': [
      (time) => withNode((it) => it.advance(time) ?? it.process(reply.slice(), now), day, SEED),
      [now],
      Forward,
    ],
    'Node.process': [
      (bytes, time) => withNode((it) => it.process(bytes.slice(), time), day, SEED),
      [packet, now],
      Deliver,
    ],
    'Node.admit': [
      (...args) => withNode((it) => it.admit(...args), day, SEED),
      [mark, expires, now],
      true,
    ],
    'Node.restore': [
      (...args) => replyAfter((it) => it.restore(...args)),
      [unused, receipt, now],
      Replayed,
    ],
    'Node.endSessions': [(salt) => replyAfter((it) => it.endSessions(salt)), [ENTROPY], Altered],
    'Node.refuseLiveExpiries': [
      (time) => replyAfter((it) => it.refuseLiveExpiries(time)),
      [now],
      Replayed,
    ],
    'ReplayFilter.admit': [
      (...args) => withFilter((it) => it.admit(...args)),
      [mark, expires],
      true,
    ],
    Setup: [
      (...args) => new hornet.Setup(...args).packet(),
      [path, path, ID, now, ENTROPY],
      setup.packet(),
    ],
    'Setup.finish': [
      (...args) => setup.finish(...args)?.address(),
      [answer, ENTROPY],
      session.address(),
    ],
    'Session.send': steady((...args) => session.send(...args), payload, session.address(), ENTROPY),
    'Session.receive': [(bytes) => session.receive(bytes), [arrived], sealedBack],
    'Channel.seal': [(...args) => channel.seal(...args), [MESSAGE, ENTROPY], payload],
    'Channel.open': [(bytes) => channel.open(bytes), [sealedBack], MESSAGE],
    'Channel.call': [
      (...args) => hornet.Channel.call(...args).id(),
      [callee.publicKey(), SEED],
      call.id(),
    ],
    Callee: [(entropy) => new hornet.Callee(entropy).publicKey(), [ENTROPY], callee.publicKey()],
    'Callee.caller': [(bytes) => callee.answer(callee.caller(bytes))?.id(), [calling], call.id()],
    'Callee.answer': [
      (caller) => callee.answer(caller)?.open(calling),
      [callee.caller(calling)],
      MESSAGE,
    ],
    Identity: [(secret) => new hornet.Identity(secret).publicKey(), [SEED], key],
    'Identity.voucherKey': steady((peer) => identity.voucherKey(peer), key),
    'Identity.dial': [
      (...args) => identity.dial(...args).hello(),
      [key, ENTROPY],
      dialling().hello(),
    ],
    'Identity.accept': [
      (...args) => identity.accept(...args)?.dialler,
      [dialling().hello(), ENTROPY],
      key,
    ],
    'Dialling.finish': [
      (welcome) => dialling().finish(welcome)?.seal(packet),
      [accepted().welcome],
      dialled().seal(packet),
    ],
    'Link.seal': [(bytes) => accepted().open(dialled().seal(bytes)), [packet], packet],
    'Link.open': [(sealed) => accepted().open(sealed), [dialled().seal(packet)], packet],
  };
}
