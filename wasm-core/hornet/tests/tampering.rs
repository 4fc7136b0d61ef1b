//! Packets that are altered, replayed or late.

mod fixtures;

use fixtures::*;
use postern_hornet::*;

const FORWARD: [u8; 3] = [1, 2, 3];
const BACKWARD: [u8; 3] = [4, 5, 6];
/// In a set-up: the forwarding segments that it has collected.
const FS_PAYLOAD: std::ops::Range<usize> = 260..708;
const AHDR_BACKWARD_END: usize = 468;

fn flipped(mut packet: Packet, at: usize) -> Packet {
    packet[at] ^= 1 << (at % 8);
    packet
}

/// A session, and a packet of it on its way out and on its way back.
fn traffic(network: &mut Network) -> (Session, Packet, Packet) {
    let (session, _) = network.open(&FORWARD, &BACKWARD);
    let first = network.request(&session, b"");
    let forward = network.transmit(1, first).unwrap();
    let reply = network.reply(&session, forward.channel(), b"reply");
    let request = network.request(&session, b"request");
    (session, request, reply)
}

#[test]
fn forward_the_next_relay_drops_a_change_to_header_segment_or_payload() {
    let mut network = Network::new();
    let (_, mut packet, _) = traffic(&mut network);
    for relay in FORWARD {
        for at in 0..PACKET_BYTES {
            let error = network.process(relay, &mut flipped(packet, at)).err();
            assert!(error.is_some_and(|error| at < 4 || error == Error::Altered), "{relay}, {at}");
        }
        // The forgeries have not used up the genuine packet's place in the filter.
        network.process(relay, &mut packet).unwrap();
    }
}

#[test]
fn backward_the_next_relay_drops_a_change_to_header_or_segment() {
    let mut network = Network::new();
    let (_, _, mut packet) = traffic(&mut network);
    for relay in BACKWARD {
        for at in (0..NONCE.start).chain(NONCE.end..AHDR_BACKWARD_END) {
            assert!(network.process(relay, &mut flipped(packet, at)).is_err(), "{relay}, {at}");
        }
        network.process(relay, &mut packet).unwrap();
    }
}

#[test]
fn backward_a_changed_payload_is_garbled_whole_and_the_source_drops_it() {
    let mut network = Network::new();
    let (session, request, _) = traffic(&mut network);
    let forward = network.transmit(1, request).unwrap();
    for at in NONCE.chain(PAYLOAD_START..PACKET_BYTES) {
        let mut packet = network.reply(&session, forward.channel(), b"");
        let sent = packet[PAYLOAD_START..].to_vec();
        network.process(4, &mut packet).unwrap();
        let arrived = session.receive(network.transmit(5, flipped(packet, at)).unwrap().last());
        assert_eq!(session.channel().open(&arrived).err(), Some(Error::Altered));
        assert!(arrived.iter().zip(sent).filter(|(a, b)| *a == b).count() < 24, "{at}");
    }
}

#[test]
fn backward_a_tagging_attack_on_the_padding_leaves_no_trace() {
    let mut network = Network::new();
    let (_, _, mut packet) = traffic(&mut network);
    let mut tagged = packet;
    tagged[AHDR_BACKWARD_END..PAYLOAD_START].fill(0x55);
    network.process(4, &mut packet).unwrap();
    network.restart();
    network.process(4, &mut tagged).unwrap();
    assert_eq!(tagged, packet);
}

#[test]
fn a_changed_set_up_is_dropped_by_the_next_relay_or_else_by_its_source() {
    let mut network = Network::new();
    // The first and last bytes of each field, and a stride through the rest.
    let edges = [0, 1, 2, 3, 4, 35, 36, 51, 52, 67, 259, 260, 707, 708, PACKET_BYTES - 1];
    for at in edges.into_iter().chain((0..PACKET_BYTES).step_by(47)) {
        for (hops_before, relay) in [(1, 2), (4, 5)] {
            let (setup, mut packet) = network.begin(&FORWARD, &BACKWARD).unwrap();
            for earlier in 1..=hops_before {
                network.process(earlier, &mut packet).unwrap();
            }
            let is_forward = FORWARD.contains(&relay);
            if FS_PAYLOAD.contains(&at) || (!is_forward && at >= FS_PAYLOAD.end) {
                let answer = network.transmit(relay, flipped(packet, at)).unwrap().last();
                // The next hop pushes the last slot off the end, unread.
                let is_pushed_off = (FS_PAYLOAD.end - 64..FS_PAYLOAD.end).contains(&at);
                assert_eq!(setup.finish(&answer, &mut network.rng).is_ok(), is_pushed_off, "{at}");
            } else {
                assert!(network.process(relay, &mut flipped(packet, at)).is_err(), "{relay}, {at}");
            }
        }
    }
}

#[test]
fn each_kind_of_packet_passes_a_relay_once() {
    let mut network = Network::new();
    let (_, setup) = network.open(&FORWARD, &BACKWARD);
    let (_, request, reply) = traffic(&mut network);
    let (forward, backward) =
        (network.transmit(1, request).unwrap(), network.transmit(4, reply).unwrap());
    network.now += 599;
    for trace in [setup, forward, backward] {
        for (relay, mut packet) in trace.relays.into_iter().zip(trace.packets) {
            assert_eq!(network.process(relay, &mut packet).err(), Some(Error::Replayed));
        }
    }
}

#[test]
fn a_session_ends_at_its_expiry_even_if_the_clock_is_then_set_back() {
    let mut network = Network::new();
    let expiry = Expiry::starting(NOW).seconds();
    assert_eq!((expiry - NOW, Expiry::starting(NOW + 299).seconds()), (900, expiry));
    let (session, request, reply) = traffic(&mut network);
    let (_, setup) = network.begin(&FORWARD, &BACKWARD).unwrap();

    network.now = expiry - 1;
    let last = network.request(&session, b"");
    network.transmit(1, last).unwrap();
    for now in [expiry, NOW] {
        network.now = now;
        for (relay, mut packet) in [(1, setup), (1, request), (4, reply)] {
            assert_eq!(network.process(relay, &mut packet).err(), Some(Error::Expired));
        }
    }
}

#[test]
fn no_session_is_made_for_more_than_twenty_minutes() {
    for (ahead, outcome) in [(300, None), (600, Some(Error::Expired))] {
        let mut network = Network::new();
        network.now = NOW + ahead;
        let (_, packet) = network.begin(&FORWARD, &BACKWARD).unwrap();
        network.now = NOW;
        assert_eq!(network.transmit(1, packet).err(), outcome);
    }
}

#[test]
fn points_of_small_order_are_refused() {
    let mut network = Network::new();
    let (_, mut packet) = network.begin(&FORWARD, &BACKWARD).unwrap();
    packet[4..36].fill(0);
    assert_eq!(network.process(1, &mut packet).err(), Some(Error::WeakKey));

    let (path, rng) = ([Hop { id: [1; 12], key: [0; 32] }], &mut network.rng);
    let setup = Setup::new(&path, &path, SOURCE, Expiry::starting(NOW), rng);
    assert_eq!(setup.err(), Some(Error::WeakKey));
    assert!(Channel::call(&[0; 32], rng).is_err() && Callee::new(rng).answer(&[0; 32]).is_err());
}
